import type { Csv, DeploymentEntry } from "../../../formats/olm/csv.ts";
import { type JsonMap, mapAt } from "../../../model/json.ts";
import { certificateName, serviceName, suffixed } from "./names.ts";
import { omitEmpty } from "./omit-empty.ts";

// What lets the API server call a deployment: a Service, and a certificate from cert-manager.

const apiVersion = "cert-manager.io/v1";
/** In X.509. Clients go by the DNS names, so a longer one is left out. */
const longestCommonName = 64;

/** The Service ports of a deployment's webhooks and API services. */
export function portsOf({ webhooks, apiServices }: Csv, deployment: string): JsonMap[] {
  const ports = [...webhooks, ...apiServices.owned.map((api) => ({ ...api, targetPort: undefined }))]
    .filter(({ deploymentName }) => deploymentName === deployment)
    .map(({ containerPort: port, targetPort }) => ({ name: `${port}`, port, targetPort: targetPort || port }))
    .sort((a, b) => a.port - b.port);
  return [...new Map(ports.map((port) => [`${port.port} ${port.targetPort}`, port])).values()];
}

/** Nothing for a deployment that the API server never calls. */
export function serviceAndCertificate(
  { name, spec }: DeploymentEntry,
  csv: Csv,
  namespace: string,
): JsonMap[] {
  const ports = portsOf(csv, name);
  if (ports.length === 0) return [];
  const certificate = certificateName(name);
  const issuer = suffixed(certificate, "selfsigned-issuer");
  const host = `${serviceName(name)}.${namespace}`;
  return [
    {
      apiVersion: "v1",
      kind: "Service",
      metadata: { name: serviceName(name), namespace },
      spec: omitEmpty({ ports, selector: mapAt(spec, ["selector", "matchLabels"]) }),
    },
    { apiVersion, kind: "Issuer", metadata: { name: issuer, namespace }, spec: { selfSigned: {} } },
    {
      apiVersion,
      kind: "Certificate",
      metadata: { name: certificate, namespace },
      spec: {
        secretName: certificate,
        ...(host.length <= longestCommonName && { commonName: host }),
        dnsNames: [host, `${host}.svc`, `${host}.svc.cluster.local`],
        usages: ["server auth"],
        issuerRef: { name: issuer },
        duration: "17520h0m0s",
        renewBefore: "24h0m0s",
      },
    },
  ];
}

interface Endpoint {
  deploymentName: string;
  containerPort: number;
}

export function serviceReference({ deploymentName, containerPort }: Endpoint, namespace: string): JsonMap {
  return { name: serviceName(deploymentName), namespace, port: containerPort };
}

/** The annotation that has cert-manager fill in an object's `caBundle`. */
export function caInjection({ deploymentName }: Endpoint, namespace: string): JsonMap {
  return { "cert-manager.io/inject-ca-from": `${namespace}/${certificateName(deploymentName)}` };
}
