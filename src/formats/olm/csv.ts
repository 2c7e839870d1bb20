import { z } from "zod";
import { valueAt } from "../../model/json.ts";
import type { Manifest } from "../manifests/manifest.ts";
import {
  type DocumentOrigin,
  list,
  name,
  type Problems,
  struct,
  text,
  textMap,
  verbatim,
} from "./problems.ts";

const portRule = "must be a port number.";
const PortNumber = z.int(portRule).min(0, portRule).max(65_535, portRule);
const ContainerPort = PortNumber.nullish().transform((port) => port || 443);

const Rule = z.object({
  verbs: list(z.string()),
  apiGroups: list(z.string()),
  resources: list(z.string()),
  resourceNames: list(z.string()),
  nonResourceURLs: list(z.string()),
});

const Permission = z.object({ serviceAccountName: text, rules: list(Rule) });
export type Permission = z.infer<typeof Permission>;

const Containers = list(z.object({ image: text, volumeMounts: list(verbatim()) }));

const DeploymentEntry = z.object({
  name,
  label: textMap,
  spec: verbatim({
    selector: struct({ matchLabels: textMap }),
    template: struct({
      metadata: struct({ annotations: textMap }),
      spec: struct({ containers: Containers, initContainers: Containers, volumes: list(verbatim()) }),
    }),
  }),
});
export type DeploymentEntry = z.infer<typeof DeploymentEntry>;

const Install = struct({
  strategy: text,
  spec: struct({
    deployments: list(DeploymentEntry),
    permissions: list(Permission),
    clusterPermissions: list(Permission),
  }),
});

const Webhook = z.object({
  type: z.enum(["ValidatingAdmissionWebhook", "MutatingAdmissionWebhook", "ConversionWebhook"]),
  generateName: text.transform((prefix) => prefix.replace(/-$/, "")),
  deploymentName: text,
  containerPort: ContainerPort,
  targetPort: z.union([PortNumber, z.string()], "must be a port's number or name.").nullish(),
  webhookPath: text,
  admissionReviewVersions: list(z.string()),
  conversionCRDs: list(z.string()),
  rules: list(verbatim({ apiGroups: list(z.string()), resources: list(z.string()) })),
  objectSelector: verbatim().nullish(),
  failurePolicy: text,
  matchPolicy: text,
  reinvocationPolicy: text,
  sideEffects: text,
  timeoutSeconds: z.int("must be a whole number.").nullish(),
});
export type Webhook = z.infer<typeof Webhook>;

const CrdEntry = z
  .object({
    name: z.string().regex(/^[^.]+\../, 'must be a plural and a group, such as "widgets.example.com".'),
    version: name,
    kind: name,
  })
  .transform(({ name, version, kind }) => {
    const dot = name.indexOf(".");
    return { group: name.slice(dot + 1), version, kind, plural: name.slice(0, dot) };
  });

const ApiServiceEntry = z
  .object({
    group: name,
    version: name,
    kind: name,
    name: text,
    deploymentName: text,
    containerPort: ContainerPort,
  })
  .transform(({ name, ...entry }) => ({ ...entry, plural: name }));
export type ApiServiceEntry = z.infer<typeof ApiServiceEntry>;

const InstallMode = z.object({
  type: z.enum(["OwnNamespace", "SingleNamespace", "MultiNamespace", "AllNamespaces"]),
  supported: z.boolean().nullish(),
});
export type InstallMode = z.infer<typeof InstallMode>["type"];

const Icon = z.object({ base64data: text, mediatype: text });

export interface Api {
  group: string;
  version: string;
  kind: string;
  plural: string;
}

/** A ClusterServiceVersion. What it lacks is empty. */
export interface Csv {
  place: DocumentOrigin;
  name: string;
  annotations: Record<string, string>;
  version: string;
  replaces: string;
  skips: string[];
  skipRange: string;
  substitutesFor: string;
  description: string;
  icons: z.infer<typeof Icon>[];
  relatedImages: string[];
  /** The supported ones. */
  installModes: InstallMode[];
  strategy: string;
  deployments: DeploymentEntry[];
  permissions: Permission[];
  clusterPermissions: Permission[];
  webhooks: Webhook[];
  crds: { owned: Api[]; required: Api[] };
  apiServices: { owned: ApiServiceEntry[]; required: ApiServiceEntry[] };
  /** The fields of `spec` that have a problem, and so are incomplete here. */
  unread: ReadonlySet<string>;
}

/** Reads each field, and each item of a list, on its own, so that one problem hides no other. */
export function readCsv({ body, identity, origin: place }: Manifest, problems: Problems): Csv {
  const unread = new Set<string>();
  const read = <T>(schema: z.ZodType<T>, key: string, ...rest: (string | number)[]): T | undefined => {
    const path = ["spec", key, ...rest];
    const value = problems.parse(schema, valueAt(body, path), place, path);
    if (value === undefined) unread.add(key);
    return value;
  };
  const items = <T>(item: z.ZodType<T>, key: string, ...rest: string[]): T[] =>
    (read(list(z.unknown()), key, ...rest) ?? []).flatMap(
      (_, index) => read(item, key, ...rest, index) ?? [],
    );
  const definitions = <T>(item: z.ZodType<T>, key: string): { owned: T[]; required: T[] } => {
    read(struct({}), key);
    return { owned: items(item, key, "owned"), required: items(item, key, "required") };
  };

  problems.parse(verbatim(), body.spec, place, ["spec"]);
  const annotations = textMap.parse(valueAt(body, ["metadata", "annotations"]));
  const install = read(Install, "install") ?? Install.parse({});
  return {
    place,
    name: identity.name,
    annotations,
    version: read(text, "version") ?? "",
    replaces: read(text, "replaces") ?? "",
    skips: items(z.string(), "skips"),
    skipRange: annotations["olm.skipRange"] ?? "",
    substitutesFor: annotations["olm.substitutesFor"] ?? "",
    description: read(text, "description") ?? "",
    icons: items(Icon, "icon"),
    relatedImages: items(z.object({ image: text }), "relatedImages").map(({ image }) => image),
    installModes: items(InstallMode, "installModes").flatMap(({ type, supported }) =>
      supported ? type : [],
    ),
    strategy: install.strategy,
    ...install.spec,
    webhooks: items(Webhook, "webhookdefinitions"),
    crds: definitions(CrdEntry, "customresourcedefinitions"),
    apiServices: definitions(ApiServiceEntry, "apiservicedefinitions"),
    unread,
  };
}
