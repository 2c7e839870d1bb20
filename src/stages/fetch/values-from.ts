import { isUtf8 } from "node:buffer";
import { readFile, stat } from "node:fs/promises";
import { configuredEntry, type LocalValues } from "../../config/local-reads.ts";
import { readYaml } from "../../formats/yaml/yaml.ts";
import { objectRef } from "../../kube/wire.ts";
import { messageOf, PermanentError } from "../../model/errors.ts";
import { isMap, type Json, type JsonMap, mapAt, stringAt } from "../../model/json.ts";
import type { ValuesFrom } from "../../model/spec/values-from.ts";
import { mergeValues, scalarsIn } from "../../model/values.ts";
import type { StageContext } from "../stage.ts";

type ClusterValues = Exclude<ValuesFrom, LocalValues>;

/** As much as a Secret holds. */
const maxFileBytes = 2 ** 20;

/** Reads the `valuesFrom` entries of one deploy. */
export class ValuesReader {
  /** What came from Secrets, the environment and files, for later stages to mask too. */
  readonly secrets = new Set<string>();
  /** Keys of one object come from one version of it. */
  readonly #objects = new Map<string, JsonMap | undefined>();

  constructor(
    private readonly context: StageContext,
    private readonly namespace: string,
  ) {}

  /** The entries' values, with later ones merged over earlier ones. */
  async read(entries: readonly ValuesFrom[]): Promise<JsonMap> {
    const layers: JsonMap[] = [];
    for (const entry of entries) {
      const subject = describeEntry(entry, this.namespace);
      const content = await ("key" in entry ? this.#inCluster(entry, subject) : this.#local(entry, subject));
      const values = entry.targetPath
        ? asString(content, entry.targetPath, subject)
        : asValues(content, subject);
      if (entry.kind !== "configMap") this.mask(values);
      layers.push(values);
    }
    return mergeValues(...layers);
  }

  mask(values: Json): void {
    for (const value of scalarsIn(values)) {
      // Masking "true" or "null" would hide nothing, and garble every diff.
      if (value === null || typeof value === "boolean") continue;
      this.secrets.add(String(value));
      this.context.secrets.add(String(value));
    }
  }

  async #inCluster({ kind, name, key }: ClusterValues, subject: string): Promise<Buffer> {
    const { deploy, signal } = this.context;
    if (deploy.options.offline) {
      throw new PermanentError(`valuesFrom reads ${subject}, which needs a cluster. Leave out --offline.`);
    }
    const id = `${kind}/${name}`;
    if (!this.#objects.has(id)) {
      const ref = objectRef("v1", objectKinds[kind], this.namespace, name);
      this.#objects.set(id, await (await this.context.cluster()).get(ref, { signal }));
    }
    const object = this.#objects.get(id);
    if (!object) {
      throw new PermanentError(
        `valuesFrom reads ${subject}, but there is no such ${objectKinds[kind]}. Create it first.`,
      );
    }
    const text = stringAt(object, ["data", key]);
    if (text !== undefined) return Buffer.from(text, kind === "secret" ? "base64" : "utf8");
    const binary = stringAt(object, ["binaryData", key]);
    if (binary !== undefined) return Buffer.from(binary, "base64");
    const keys = Object.keys({ ...mapAt(object, ["data"]), ...mapAt(object, ["binaryData"]) });
    throw new PermanentError(
      `valuesFrom reads ${subject}, but there is no such key. It has: ${keys.join(", ") || "none"}.`,
    );
  }

  async #local(wanted: LocalValues, subject: string): Promise<Buffer> {
    const { config, spec } = this.context;
    const entry = configuredEntry(config, spec.app, wanted);
    if (!entry) {
      throw new PermanentError(
        `valuesFrom reads ${subject}, but this worker's config has no such entry for ${spec.app}. Add it there, or use a Secret.`,
      );
    }
    if (entry.kind === "env") {
      const text = process.env[entry.name];
      if (text === undefined) throw new PermanentError(`valuesFrom reads ${subject}, which is not set.`);
      return Buffer.from(text);
    }
    try {
      const found = await stat(entry.path);
      if (found.isFile() && found.size <= maxFileBytes) return await readFile(entry.path);
    } catch (error) {
      throw new PermanentError(`valuesFrom cannot read ${subject}: ${messageOf(error)}`);
    }
    throw new PermanentError(`valuesFrom reads ${subject}, which must be a regular file of at most 1 MiB.`);
  }
}

const objectKinds = { secret: "Secret", configMap: "ConfigMap" };

function describeEntry(entry: ValuesFrom, namespace: string): string {
  if ("key" in entry) return `key ${entry.key} of ${objectKinds[entry.kind]} ${namespace}/${entry.name}`;
  return entry.kind === "env" ? `$${entry.name}` : `the file ${entry.name}`;
}

function asValues(content: Buffer, subject: string): JsonMap {
  const documents = readYaml(content, `valuesFrom, ${subject}`).map(({ value }) => value);
  if (documents.every(isMap)) return mergeValues(...documents);
  throw new PermanentError(
    `valuesFrom reads ${subject}, which is not a YAML map. To use it as one string, add a targetPath.`,
  );
}

function asString(content: Buffer, [first = "", ...rest]: readonly string[], subject: string): JsonMap {
  if (!isUtf8(content)) {
    throw new PermanentError(`valuesFrom reads ${subject}, which is not UTF-8 text. Store it as base64.`);
  }
  const text = new TextDecoder().decode(content);
  return { [first]: rest.reduceRight<Json>((inner, key) => ({ [key]: inner }), text) };
}
