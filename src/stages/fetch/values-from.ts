import { isUtf8 } from "node:buffer";
import { readFile, stat } from "node:fs/promises";
import { configuredEntry, type LocalValues } from "../../config/local-reads.ts";
import { applySet, setAt } from "../../formats/helm/set.ts";
import { readYaml } from "../../formats/yaml/yaml.ts";
import { messageOf, PermanentError } from "../../model/errors.ts";
import { isMap, type Json, type JsonMap, mapAt, stringAt } from "../../model/json.ts";
import { setsPath, type ValuesFrom } from "../../model/spec/values-from.ts";
import { mergeValues, scalarsIn } from "../../model/values.ts";
import { limitsOf } from "../limits.ts";
import type { StageContext } from "../stage.ts";
import { NamespaceObjects } from "./namespace-objects.ts";

type ClusterValues = Exclude<ValuesFrom, LocalValues>;

/** As much as a Secret holds. */
const maxFileBytes = 2 ** 20;

/** Reads the `valuesFrom` entries of one deploy. */
export class ValuesReader {
  /** What came from Secrets, the environment and files, for later stages to mask too. */
  readonly secrets = new Set<string>();
  readonly #objects: NamespaceObjects;

  constructor(
    private readonly context: StageContext,
    private readonly namespace: string,
  ) {
    this.#objects = new NamespaceObjects(context, namespace);
  }

  /**
   * The entries' values, with later ones merged over earlier ones. An entry with `set` goes as in Flux: the recipe's
   * `written` values are merged in before it, and again at the end. A merge shares each map that only one side has,
   * so what is set in such a map changes `written` too, and wins.
   */
  async read(entries: readonly ValuesFrom[], written: JsonMap = {}): Promise<JsonMap> {
    const inline = structuredClone(written);
    let merged: JsonMap = {};
    for (const entry of entries) {
      const subject = describeEntry(entry, this.namespace);
      const content = await ("key" in entry ? this.#inCluster(entry, subject) : this.#local(entry, subject));
      if (!content) continue;
      if ("set" in entry && entry.set) {
        const text = asText(content, subject);
        const alone: JsonMap = {};
        setContent(alone, entry.set, text, subject);
        if (entry.kind === "secret") this.mask(alone);
        merged = mergeValues(merged, inline);
        setContent(merged, entry.set, text, subject);
        continue;
      }
      const values = entry.targetPath
        ? asString(content, entry.targetPath, subject)
        : asValues(content, subject);
      if (entry.kind !== "configMap") this.mask(values);
      merged = mergeValues(merged, values);
    }
    return entries.some(setsPath) ? mergeValues(merged, inline) : merged;
  }

  mask(values: Json): void {
    for (const value of scalarsIn(values)) {
      // Masking "true" or "null" would hide nothing, and garble every diff.
      if (value === null || typeof value === "boolean") continue;
      this.secrets.add(String(value));
      this.context.secrets.add(String(value));
    }
  }

  async #inCluster(
    { kind, name, key, optional }: ClusterValues,
    subject: string,
  ): Promise<Buffer | undefined> {
    if (this.context.deploy.options.offline) {
      throw new PermanentError(`valuesFrom reads ${subject}, which needs a cluster. Leave out --offline.`);
    }
    const object = await this.#objects.get(objectKinds[kind], name);
    if (!object && !optional) {
      throw new PermanentError(
        `valuesFrom reads ${subject}, but there is no such ${objectKinds[kind]}. Create it first.`,
      );
    }
    const text = stringAt(object, ["data", key]);
    if (text !== undefined) return Buffer.from(text, kind === "secret" ? "base64" : "utf8");
    const binary = stringAt(object, ["binaryData", key]);
    if (binary !== undefined) return Buffer.from(binary, "base64");
    if (optional) return undefined;
    const keys = Object.keys({ ...mapAt(object, ["data"]), ...mapAt(object, ["binaryData"]) });
    throw new PermanentError(
      `valuesFrom reads ${subject}, but there is no such key. It has: ${keys.join(", ") || "none"}.`,
    );
  }

  async #local(wanted: LocalValues, subject: string): Promise<Buffer> {
    const { config, spec } = this.context;
    // A last good definition may be from before its app joined a team, whose included files cannot have these.
    const isOutdated = !spec.provider && !config.apps.has(spec.app) && limitsOf(this.context).length > 0;
    const entry = isOutdated ? undefined : configuredEntry(config, spec, wanted);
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
  const text = asText(content, subject);
  return { [first]: rest.reduceRight<Json>((inner, key) => ({ [key]: inner }), text) };
}

function setContent(
  values: JsonMap,
  { path, isLiteral }: NonNullable<ClusterValues["set"]>,
  text: string,
  subject: string,
): void {
  const isQuoted = ['"', "'"].some((quote) => text.startsWith(quote) && text.endsWith(quote));
  try {
    if (isLiteral) setAt(values, path, text);
    else if (isQuoted) applySet(values, `${path}=${unquoted(text)}`, "strings");
    else applySet(values, `${path}=${text}`, "typed");
  } catch (error) {
    if (!(error instanceof PermanentError)) throw error;
    // The cause could quote a part of the content that follows a comma.
    throw new PermanentError(
      `valuesFrom cannot set ${path} to ${subject}. Either the path leads into a value of another type, or the content is not as helm --set reads it: write \\, for a comma, or use setLiteral.`,
    );
  }
}

/** Flux trims every quote of either kind. */
function unquoted(text: string): string {
  return /[^"'](?:.*[^"'])?/s.exec(text)?.[0] ?? "";
}

function asText(content: Buffer, subject: string): string {
  if (!isUtf8(content)) {
    throw new PermanentError(`valuesFrom reads ${subject}, which is not UTF-8 text. Store it as base64.`);
  }
  return new TextDecoder().decode(content);
}
