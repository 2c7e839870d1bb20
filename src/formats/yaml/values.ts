import { type Alias, isAlias, isScalar, isSeq, type ParsedNode, Scalar, type YAMLMap } from "yaml";
import { isMap, type Json, type JsonMap, setKey } from "../../model/json.ts";
import { maxDepth, nestedTooDeep, YamlFault } from "./fault.ts";
import { resolvePlain, resolveTagged, toJsonKey, toJsonNumber, type YamlScalar } from "./scalars.ts";

const maxAliasedValues = 500_000;
const maxAliasedCharacters = 16 * 2 ** 20;

/** Turns the syntax trees of one file into values. An alias gives a copy, so values share nothing. */
export class ValueBuilder {
  readonly #anchors = new Map<string, ParsedNode>();
  readonly #targets = new Map<Alias, ParsedNode>();
  /** The outermost alias that is being expanded. */
  #expanding: Alias.Parsed | undefined;
  #aliasedValues = 0;
  #aliasedCharacters = 0;

  build(root: ParsedNode | null): Json {
    this.#anchors.clear();
    this.#targets.clear();
    return this.#value(root, 0);
  }

  #value(node: ParsedNode | null, depth: number): Json {
    if (node === null) return null;
    if (isAlias(node)) {
      const target = this.#target(node);
      this.#expanding ??= node;
      const value = this.#value(target, depth);
      if (this.#expanding === node) this.#expanding = undefined;
      return value;
    }
    this.#enter(node, this.#expanding);
    if (isScalar(node)) return scalarValue(node);
    if (depth >= maxDepth) throw nestedTooDeep(node.range[0]);
    return isSeq(node) ? node.items.map((item) => this.#value(item, depth + 1)) : this.#map(node, depth + 1);
  }

  #map(node: YAMLMap.Parsed, depth: number): JsonMap {
    const map: JsonMap = {};
    for (const { key, value } of node.items) {
      if (!isMergeKey(key)) {
        setKey(map, this.#key(key), this.#value(value, depth));
        continue;
      }
      // As in go-yaml, a merge overrides the keys above it, and the first of several maps wins.
      for (const merged of [this.#value(value, depth)].flat().reverse()) {
        if (!isMap(merged)) throw new YamlFault('"<<" takes a map or a list of maps.', key.range[0]);
        for (const [name, item] of Object.entries(merged)) setKey(map, name, item);
      }
    }
    return map;
  }

  #key(key: ParsedNode): string {
    const node = isAlias(key) ? this.#target(key) : key;
    this.#enter(node, this.#expanding ?? (isAlias(key) ? key : undefined));
    const name = isScalar(node) ? toJsonKey(resolveScalar(node)) : undefined;
    if (name !== undefined) return name;
    const reason = isScalar(node)
      ? "a key is null or too large a number. Put it in quotes."
      : "a key is a map or a list. If this is a {{ template }}, it has not been rendered.";
    throw new YamlFault(reason, key.range[0]);
  }

  /** Notes the anchor of a node in its own place, and counts a node that `alias` repeats. */
  #enter(node: ParsedNode, alias: Alias.Parsed | undefined): void {
    if (!alias) {
      if (node.anchor) this.#anchors.set(node.anchor, node);
      return;
    }
    this.#aliasedValues++;
    if (isScalar(node)) this.#aliasedCharacters += node.source.length;
    if (this.#aliasedValues > maxAliasedValues || this.#aliasedCharacters > maxAliasedCharacters) {
      throw new YamlFault("aliases expand to more than 500,000 values or 16 MiB.", alias.range[0]);
    }
  }

  /** An anchor can be defined again, so an alias keeps the node that it meant when first met. */
  #target(alias: Alias.Parsed): ParsedNode {
    const [offset] = alias.range;
    const target = this.#targets.get(alias) ?? this.#anchors.get(alias.source);
    if (!target) {
      throw new YamlFault('an alias names no anchor above it. Quote a value that starts with "*".', offset);
    }
    if (offset < target.range[1]) throw new YamlFault("an alias refers to a value that contains it.", offset);
    this.#targets.set(alias, target);
    return target;
  }
}

function isMergeKey(key: ParsedNode): boolean {
  if (!isScalar(key) || key.source !== "<<") return false;
  return key.tag ? key.tag === "tag:yaml.org,2002:merge" : key.type === Scalar.PLAIN;
}

function resolveScalar({ source, tag, type, range }: Scalar.Parsed): YamlScalar {
  if (!tag) return type === Scalar.PLAIN ? resolvePlain(source) : source;
  const value = resolveTagged(source, tag);
  if (value === undefined) throw new YamlFault("a value is not of the type that its tag names.", range[0]);
  return value;
}

function scalarValue(node: Scalar.Parsed): Json {
  const value = resolveScalar(node);
  if (typeof value !== "number" && typeof value !== "bigint") return value;
  if (Number.isFinite(Number(value))) return toJsonNumber(value);
  throw new YamlFault("Kubernetes has no infinity and no NaN. Put the value in quotes.", node.range[0]);
}
