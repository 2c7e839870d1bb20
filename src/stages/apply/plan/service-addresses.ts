import { type JsonMap, mapAt, mapsAt } from "../../../model/json.ts";

// What only one Service in a cluster can have.

/** As messages name them. */
export function addressesOf(service: JsonMap | undefined): string[] {
  const spec = mapAt(service, ["spec"]) ?? {};
  const ports = [...mapsAt(spec, ["ports"]).map(({ nodePort }) => nodePort), spec.healthCheckNodePort];
  const ips = [spec.clusterIP, spec.clusterIPs].flat().filter((ip) => ip && ip !== "None");
  return [
    ...new Set([
      ...ports.filter(Boolean).map((port) => `node port ${port}`),
      ...ips.map((ip) => `cluster IP ${ip}`),
    ]),
  ];
}

export function withoutAddresses(service: JsonMap): JsonMap {
  const { clusterIP: _, clusterIPs: __, healthCheckNodePort: ___, ...spec } = mapAt(service, ["spec"]) ?? {};
  const ports = mapsAt(spec, ["ports"]).map(({ nodePort: _nodePort, ...port }) => port);
  return { ...service, spec: { ...spec, ports } };
}
