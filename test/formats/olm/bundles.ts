import { stringify } from "yaml";

export const prefix = "operators.operatorframework.io.bundle.";

export function modes(...supported: string[]) {
  return ["OwnNamespace", "SingleNamespace", "MultiNamespace", "AllNamespaces"].map((type) => ({
    type,
    supported: supported.includes(type),
  }));
}

export function webhook(type: "Validating" | "Mutating", group: string, fields: object = {}) {
  return {
    type: `${type}AdmissionWebhook`,
    generateName: `${type.toLowerCase()}.${group}`,
    deploymentName: "manager",
    targetPort: 9443,
    webhookPath: "/check",
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    rules: [{ apiGroups: [group], apiVersions: ["v1"], resources: ["widgets"], operations: ["CREATE"] }],
    ...fields,
  };
}

export function conversion(group: string, fields: object = {}) {
  return {
    type: "ConversionWebhook",
    generateName: `convert.${group}`,
    deploymentName: "manager",
    targetPort: 9443,
    admissionReviewVersions: ["v1"],
    conversionCRDs: [`widgets.${group}`],
    ...fields,
  };
}

export function crd(group = "example.com", spec: object = {}, version = "v1") {
  const schema = { openAPIV3Schema: { type: "object" } };
  return {
    apiVersion: `apiextensions.k8s.io/${version}`,
    kind: "CustomResourceDefinition",
    metadata: { name: `widgets.${group}` },
    spec: {
      group,
      scope: "Namespaced",
      names: { kind: "Widget", plural: "widgets" },
      versions: [{ name: "v1", served: true, storage: true, schema }],
      ...spec,
    },
  };
}

export interface Parts {
  /** The package, whose API group is `NAME.com`. */
  name?: string;
  version?: string;
  annotations?: object;
  spec?: object;
  pod?: object;
  /** Text, or a value to write as YAML. `null` leaves a file out. */
  files?: Record<string, string | object | null>;
}

export function csv({ name = "example", version = "1.0.0", annotations, spec, pod }: Parts = {}) {
  const labels = { app: "manager" };
  const containers = [{ name: "manager", image: "registry.example.com/manager:1" }];
  const template = { metadata: { labels }, spec: { serviceAccountName: "operator", containers, ...pod } };
  const may = (resource: string) => [
    { serviceAccountName: "operator", rules: [{ apiGroups: [""], resources: [resource], verbs: ["get"] }] },
  ];
  return {
    apiVersion: "operators.coreos.com/v1alpha1",
    kind: "ClusterServiceVersion",
    metadata: { name: `${name}.v${version}`, namespace: "placeholder", annotations },
    spec: {
      version,
      installModes: modes("OwnNamespace", "SingleNamespace", "MultiNamespace", "AllNamespaces"),
      customresourcedefinitions: { owned: [{ name: `widgets.${name}.com`, version: "v1", kind: "Widget" }] },
      install: {
        strategy: "deployment",
        spec: {
          permissions: may("configmaps"),
          clusterPermissions: may("nodes"),
          deployments: [
            { name: "manager", label: labels, spec: { selector: { matchLabels: labels }, template } },
          ],
        },
      },
      ...spec,
    },
  };
}

/** The files of a small bundle that is valid, unless `parts` spoil it. */
export function bundleFiles(parts: Parts = {}) {
  const { name = "example" } = parts;
  const files = {
    "manifests/csv.yaml": csv(parts),
    "manifests/widgets.yaml": crd(`${name}.com`),
    "metadata/annotations.yaml": {
      annotations: { [`${prefix}package.v1`]: name, [`${prefix}channels.v1`]: "stable" },
    },
    ...parts.files,
  };
  const texts = Object.entries<string | object | null>(files).flatMap(
    ([file, content]): [string, string][] =>
      content === null ? [] : [[file, typeof content === "string" ? content : stringify(content)]],
  );
  return Object.fromEntries(texts);
}

export function bundleFileSet(parts?: Parts) {
  return new Map(Object.entries(bundleFiles(parts)).map(([file, text]) => [file, Buffer.from(text)]));
}
