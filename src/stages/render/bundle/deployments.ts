import type { Bundle } from "../../../formats/olm/bundle.ts";
import type { DeploymentEntry } from "../../../formats/olm/csv.ts";
import { type JsonMap, mapAt, mapsAt, stringifyJson } from "../../../model/json.ts";
import type { Placement } from "./install-mode.ts";
import { certificateName } from "./names.ts";
import { portsOf } from "./serving.ts";

/** Where controller-runtime and the generic API server look for their certificates. */
const certificateVolumes = [
  { name: "webhook-cert", mountPath: "/tmp/k8s-webhook-server/serving-certs", stem: "tls" },
  { name: "apiservice-cert", mountPath: "/apiserver.local.config/certificates", stem: "apiserver" },
];

export function deployment(
  { name, label, spec }: DeploymentEntry,
  bundle: Bundle,
  placement: Placement,
): JsonMap {
  const { csv, metadata, declaredProperties } = bundle;
  const template = mapAt(spec, ["template"]);
  const pod = mapAt(template, ["spec"]) ?? {};
  // Operators read these through the downward API, olm.targetNamespaces above all.
  const annotations = {
    ...csv.annotations,
    ...(metadata.properties.length > 0 && { "olm.properties": stringifyJson(declaredProperties) }),
    ...mapAt(template, ["metadata", "annotations"]),
    "olm.targetNamespaces": placement.watched.join(","),
    "olm.operatorNamespace": placement.namespace,
  };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: {
      name,
      namespace: placement.namespace,
      ...(Object.keys(label).length > 0 && { labels: label }),
    },
    spec: {
      ...spec,
      revisionHistoryLimit: 1,
      template: {
        metadata: { ...mapAt(template, ["metadata"]), annotations },
        spec: portsOf(csv, name).length > 0 ? withCertificate(pod, certificateName(name)) : pod,
      },
    },
  };
}

/** Displaces the volumes that the pod has under those names or at those paths. */
function withCertificate(pod: JsonMap, secretName: string): JsonMap {
  const containers = mapsAt(pod, ["containers"]);
  const inTheWay = containers
    .flatMap((container) => mapsAt(container, ["volumeMounts"]))
    .filter((mount) => certificateVolumes.some(({ mountPath }) => mountPath === mount.mountPath));
  const displaced = new Set([...certificateVolumes, ...inTheWay].map(({ name }) => String(name)));
  const staying = (owner: JsonMap, key: string): JsonMap[] =>
    mapsAt(owner, [key]).filter(({ name }) => !displaced.has(String(name)));

  const mounts = certificateVolumes.map(({ name, mountPath }) => ({ name, mountPath }));
  const volumes = certificateVolumes.map(({ name, stem }) => ({
    name,
    secret: {
      secretName,
      items: ["crt", "key"].map((part) => ({ key: `tls.${part}`, path: `${stem}.${part}` })),
    },
  }));
  return {
    ...pod,
    containers: containers.map((container) => ({
      ...container,
      volumeMounts: [...staying(container, "volumeMounts"), ...mounts],
    })),
    volumes: [...staying(pod, "volumes"), ...volumes],
  };
}
