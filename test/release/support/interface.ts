import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { pathToFileURL } from "node:url";
import pLimit from "p-limit";
import type { Json, Site } from "./site.ts";

/**
 * What an interface offers: for each name, words that are true of it. They are chosen so that a compatible
 * change only adds names and words. An input is therefore marked `optional`, and an answer `always`.
 */
export type Offer = Record<string, string>;

export class Facts {
  readonly #words = new Map<string, Set<string>>();

  add(name: string, ...words: string[]) {
    this.#words.set(name, new Set([...(this.#words.get(name) ?? []), ...words]));
    return this;
  }

  /** The keys of a JSON value, with their types. */
  addValue(name: string, value: Json) {
    this.add(name, Array.isArray(value) ? "array" : value === null ? "null" : typeof value);
    if (Array.isArray(value)) for (const item of value) this.addValue(`${name}[]`, item);
    else if (typeof value === "object" && value !== null)
      for (const [key, inner] of Object.entries(value)) this.addValue(`${name}.${key}`, inner);
    return this;
  }

  /** The keys of a JSON Schema, with their types and choices. */
  addSchema(name: string, schema: Json, side: "input" | "answer", root: Json, refs: string[] = []) {
    if (typeof schema !== "object" || schema === null) return this;
    const descend = (path: string, inner: Json, seen = refs) => this.addSchema(path, inner, side, root, seen);
    const { $ref, type = [], properties = {}, required = [], anyOf = [], oneOf = [], allOf = [] } = schema;
    if ($ref && !refs.includes($ref)) {
      const target = $ref
        .split("/")
        .slice(1)
        .reduce((node: Json, key: string) => node[key], root);
      descend(name, target, [...refs, $ref]);
    }
    const choices: Json[] = schema.enum ?? ("const" in schema ? [schema.const] : []);
    this.add(name, ...[type].flat(), ...choices.map((choice) => `=${choice}`));
    for (const variant of [...anyOf, ...oneOf, ...allOf]) descend(name, variant);
    for (const [key, inner] of Object.entries(properties)) {
      descend(`${name}.${key}`, inner);
      if (side === "input" && !required.includes(key)) this.add(`${name}.${key}`, "optional");
      if (side === "answer" && required.includes(key)) this.add(`${name}.${key}`, "always");
    }
    descend(`${name}.*`, schema.additionalProperties);
    descend(`${name}[]`, schema.items);
    return this;
  }

  offer(): Offer {
    const names = [...this.#words.keys()].sort();
    return Object.fromEntries(
      names.map((name) => [name, [...(this.#words.get(name) ?? [])].sort().join(" ")]),
    );
  }
}

/** What `released` offered and `current` does not. */
export function withdrawn(released: Offer, current: Offer) {
  return Object.entries(released).flatMap(([name, words]) => {
    const now = current[name]?.split(" ");
    if (!now) return [`${name} is gone`];
    const lost = words.split(" ").filter((word) => word && !now.includes(word));
    return lost.length > 0 ? [`${name} was "${words}" and is "${current[name]}"`] : [];
  });
}

export async function commands(site: Site) {
  const [facts, limit] = [new Facts(), pLimit(3)];
  async function visit(path: string[]) {
    const name = ["towline", ...path].join(" ");
    const { stdout } = await limit(() => site.run([...path, "--help"]));
    const help = String(stdout.split(/^Examples:/m)[0]);
    const usage = new RegExp(`^Usage: ${name}\\b(.*)`).exec(help)?.[1];
    if (usage === undefined) return;
    const operands = usage.replace(/\[(options|command)\]/g, "").match(/[<[]\S+/g) ?? [];
    const least = operands.filter((operand) => operand.startsWith("<")).length;
    const most = usage.includes("...") ? 3 : operands.length;
    for (let count = least; count <= most; count++) facts.add(name, `arguments:${count}`);

    for (const entry of help.split(/\n(?= {2}-)/)) {
      const [, short, long, value] = /^ {2}(?:(-\w), )?(--[\w-]+)( [<[])?/.exec(entry) ?? [];
      if (!long) continue;
      const choices = /choices:((?:\s+"[^"]+",?)+)/.exec(entry)?.[1]?.match(/[\w-]+/g) ?? [];
      const variable = /env:\s+(\w+)/.exec(entry)?.[1];
      const extras = [short, variable && `$${variable}`].flatMap((word) => word || []);
      facts.add(
        `${name} ${long}`,
        value ? "value" : "switch",
        ...extras,
        ...choices.map((choice) => `=${choice}`),
      );
    }
    if (!usage.includes("[command]")) return;
    const children = [...help.matchAll(/^ {2}([a-z][\w-]*)/gm)].map(([, child]) => String(child));
    await Promise.all(children.filter((child) => child !== "help").map((child) => visit([...path, child])));
  }
  await visit([]);
  return facts.offer();
}

async function packageOf(executable: string) {
  const root = join(executable, "../../..");
  return { root, manifest: JSON.parse(await readFile(join(root, "package.json"), "utf8")) };
}

export async function configKeys(executable: string) {
  const { root, manifest } = await packageOf(executable);
  const schema = JSON.parse(await readFile(join(root, manifest.exports["./towline.schema.json"]), "utf8"));
  return new Facts().addSchema("config", schema, "input", schema).offer();
}

async function declaredNames(file: string): Promise<string[]> {
  const text = await readFile(file, "utf8");
  const all = (pattern: RegExp) => [...text.matchAll(pattern)].map(([, found]) => String(found));
  const listed = all(/^export (?:type )?\{([^}]*)\}/gm).flatMap(
    (list) => list.match(/\w+(?=\s*(?:,|$))/g) ?? [],
  );
  const own = all(/^export (?:declare )?(?:abstract )?(?:type|interface|class|function|const|enum) (\w+)/gm);
  const others = all(/^export (?:type )?\* from "(.+)\.[jt]s"/gm).map((path) =>
    join(dirname(file), `${path}.d.ts`),
  );
  return [...listed, ...own, ...(await Promise.all(others.map(declaredNames))).flat()];
}

export async function packageExports(executable: string) {
  const { root, manifest } = await packageOf(executable);
  const facts = new Facts()
    .add("bin", ...Object.keys(manifest.bin))
    .add("exports", ...Object.keys(manifest.exports));
  const { types, default: code } = manifest.exports["."];
  for (const name of await declaredNames(join(root, types))) facts.add(name, "declared");
  const values: Record<string, Json> = await import(pathToFileURL(join(root, code)).href);
  for (const [name, value] of Object.entries(values)) {
    facts.add(name, typeof value);
    for (const [other, parent] of Object.entries(values))
      if (parent.prototype && value.prototype instanceof parent) facts.add(name, `extends:${other}`);
    for (
      let at = value.prototype;
      at && at !== Object.prototype && at !== Error.prototype;
      at = Object.getPrototypeOf(at)
    )
      for (const member of Object.getOwnPropertyNames(at))
        if (member !== "constructor") facts.add(`${name}.${member}`, "member");
  }
  return facts.offer();
}

export async function routes(site: Site) {
  const [facts, document] = [new Facts(), await site.call("GET /openapi.json")];
  for (const [path, operations] of Object.entries<Json>(document.paths)) {
    for (const [method, { parameters = [], requestBody, responses = {} }] of Object.entries<Json>(
      operations,
    )) {
      // Callers never see the name of a path's parameter.
      const route = `${method.toUpperCase()} ${path.replace(/\{\w+\}/g, "{}")}`;
      facts.add(route, ...Object.keys(responses));
      for (const { in: place, name, schema, required } of parameters) {
        if (place === "path") continue;
        facts.addSchema(`${route} ${place}.${name}`, schema, "input", document);
        if (!required) facts.add(`${route} ${place}.${name}`, "optional");
      }
      for (const { schema } of Object.values<Json>(requestBody?.content ?? {}))
        facts.addSchema(`${route} body`, schema, "input", document);
      for (const [status, { content = {} }] of Object.entries<Json>(responses))
        for (const { schema } of Object.values<Json>(content))
          facts.addSchema(`${route} ${status}`, schema, "answer", document);
    }
  }
  return facts.offer();
}

export async function metrics(site: Site) {
  const [facts, text] = [new Facts(), String(await site.call("GET /metrics"))];
  for (const [, name, type] of text.matchAll(/^# TYPE (\w+) (\w+)/gm)) facts.add(String(name), String(type));
  for (const [, name, labels] of text.matchAll(/^(\w+)\{(.*)\}/gm))
    facts.add(String(name), ...(labels?.match(/\w+(?==")/g) ?? []).map((label) => `label:${label}`));
  return facts.offer();
}
