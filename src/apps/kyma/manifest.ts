import { dirname, resolve } from "node:path";
import { z } from "zod";
import { describeProblems, Place, type Problem } from "../../config/place.ts";
import { section, Text } from "../../config/schema/fields.ts";
import { AppName, LabelValue, Namespace } from "../../config/schema/names.ts";
import { isHttpUrl, parseRemoteBase } from "../../formats/kustomize/remote.ts";
import { readYaml } from "../../formats/yaml/yaml.ts";
import { UsageError } from "../../model/errors.ts";
import { isMap, type Json } from "../../model/json.ts";
import { parseOciUrl } from "../../model/oci-url.ts";
import { Values } from "../../model/values.ts";

export const kymaPrefix = "operator.kyma-project.io/";
const apiVersion = `${kymaPrefix}v1alpha1`;

/** Becomes the `oci://` URL of the layer. */
const OciRef = section({
  type: z.literal("oci-ref"),
  repo: Text,
  name: Text,
  ref: Text.regex(/^sha(?:256:[0-9a-f]{64}|512:[0-9a-f]{128})$/, "must be a layer's digest: sha256:…"),
});

function layerUrl({ repo, name, ref }: z.infer<typeof OciRef>): string {
  return `oci://${repo.replace(/^(?:https?|oci):\/\//, "").replace(/\/+$/, "")}/${name}@${ref}`;
}

const Layer = OciRef.transform((layer) => ({ type: layer.type, url: layerUrl(layer) })).refine(
  ({ url }) => parseOciUrl(url) !== undefined,
  "repo and name must make a repository, such as registry.example.com/modules and shop.",
);

const HelmChart = section({
  type: z.literal("helm-chart"),
  url: Text.refine(
    (url) => isHttpUrl(url) || url.startsWith("oci://"),
    "must be an http(s):// or oci:// URL.",
  ),
  chartName: Text,
});

const Kustomize = section({
  type: z.literal("kustomize"),
  path: z.string().optional(),
  url: z
    .string()
    .refine(
      (url) => !url || parseRemoteBase(url),
      "must name a git repository, as in https://example.com/acme/shop.git//ui?ref=v1.",
    )
    .optional(),
}).refine(({ path, url }) => path || url, "needs a path or a url.");

const Install = section({
  name: AppName,
  source: z.discriminatedUnion("type", [Layer, HelmChart, Kustomize], {
    error: ({ code }) => (code === "invalid_union" ? "must be oci-ref, helm-chart or kustomize." : undefined),
  }),
});
export type KymaInstall = z.infer<typeof Install>;

/** Go writes a struct that is not set with all its fields empty. */
function unlessBlank<Schema extends z.ZodType>(
  key: string,
  schema: Schema,
): z.ZodType<z.output<Schema> | undefined> {
  const Blank = z.object({ [key]: z.literal("").nullish() }).nullable();
  return z.preprocess((value) => (Blank.safeParse(value).success ? undefined : value), schema.optional());
}

const Resource = z.intersection(
  z.object({
    apiVersion: Text,
    kind: Text,
    metadata: z.object({
      name: Text,
      namespace: z.union([z.literal(""), Namespace]).nullish(),
      labels: z.record(z.string(), z.string()).nullish(),
    }),
  }),
  Values,
);

const Manifest = z.object({
  metadata: z.object({
    name: AppName,
    namespace: Namespace.nullish(),
    labels: z.record(z.string(), LabelValue).nullish(),
  }),
  spec: section({
    remote: z.boolean().nullish(),
    config: unlessBlank("type", Layer),
    crds: unlessBlank("type", Layer),
    installs: z.array(Install).min(1, "must list at least one install."),
    resource: unlessBlank("kind", Resource),
    customStates: z.unknown().optional(),
  }),
});

export interface KymaManifest extends z.infer<typeof Manifest> {
  file: string;
  /** What its paths are relative to. */
  directory: string;
}

/** Reads the one Manifest in a file, as kubectl would. */
export function readKymaManifest(bytes: Uint8Array, file: string): KymaManifest {
  const [first, second] = readYaml(bytes, file);
  if (second)
    throw new UsageError(`${file}:${second.line}: a second document begins here. Give one Manifest.`);
  const value = first?.value;
  if (!isMap(value) || value.apiVersion !== apiVersion || value.kind !== "Manifest") {
    throw new UsageError(
      `${file} is not a Kyma Manifest (apiVersion ${apiVersion}, kind Manifest). To deploy plain objects, give their directory to --from.`,
    );
  }
  return { ...parseIn(file, Manifest, value), file, directory: dirname(resolve(file)) };
}

/** Tells all of a value's problems at once, each with its path. */
export function parseIn<Schema extends z.ZodType>(
  name: string,
  schema: Schema,
  value: Json,
): z.infer<Schema> {
  const problems: Problem[] = [];
  const parsed = new Place({ name, directory: ".", value, lineOf: () => undefined }, problems).parse(
    schema,
    value,
  );
  if (parsed !== undefined) return parsed;
  throw new UsageError(problems.map((problem) => describeProblems([problem])).join("\n"));
}
