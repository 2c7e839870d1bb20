import { PermanentError } from "../../model/errors.ts";
import { isMap, type Json, type JsonMap, stringifyJson, valueAt } from "../../model/json.ts";
import { maxDepth } from "../yaml/fault.ts";
import { TemplateFault } from "./fault.ts";
import { describePath, pathOf, Search } from "./jsonpath.ts";
import { parseJsonPath } from "./jsonpath-syntax.ts";
import { maxValueMiB, spellTag, splitTags } from "./tags.ts";

export interface TemplateScope {
  /** What tags read. */
  all: JsonMap;
  /** The part of it that the config spells out. Only there is text searched for more tags; the rest is data. */
  written: JsonMap;
}

/** Values share their parts, so a size is known long before anything of that size exists. */
interface Measured {
  value: Json;
  size: number;
  depth: number;
}

const maxChain = 20;
const maxTotalMiB = 64;
const maxVisits = 1_000_000;

/** Replaces the `$(path)$` tags of one install's documents. It is of no use after it has thrown. */
export class TemplateEvaluator {
  readonly #results = new Map<string, Measured>();
  readonly #search = new Search(() => this.#visit());
  /** The tags under evaluation, outermost first, and the field that holds the outermost. */
  readonly #chain: string[] = [];
  readonly #field: (string | number)[] = [];
  #visits = 0;
  #totalSize = 0;

  constructor(private readonly scope: TemplateScope) {}

  /** `place` is the document's, for errors. The result may share parts with other results. */
  evaluate(template: Json, place: string): Json {
    try {
      return this.#value(template, template, 0).value;
    } catch (error) {
      if (!(error instanceof TemplateFault)) throw error;
      const where = [place, describePath(this.#field), this.#chain.map(spellTag).join(" -> ")];
      throw new PermanentError([...where.filter(Boolean), error.message].join(": "));
    }
  }

  #value(value: Json, written: Json | undefined, level: number): Measured {
    const inTemplate = this.#chain.length === 0;
    if (!inTemplate) this.#visit();
    if (typeof value === "string" && written !== undefined) return this.#text(value, level);
    if (typeof value !== "object" || value === null) return scalar(value);
    if (level >= maxDepth) throw tooDeep();

    let [size, depth] = [2, 1];
    const member = (step: string | number, item: Json): Json => {
      if (inTemplate) this.#field.push(step);
      const evaluated = this.#value(item, valueAt(written, [step]), level + 1);
      size = withinLimit(size + evaluated.size + (typeof step === "string" ? step.length : 0) + 1);
      depth = Math.max(depth, evaluated.depth + 1);
      if (inTemplate) this.#field.pop();
      return evaluated.value;
    };
    const evaluated = Array.isArray(value)
      ? value.map((item, index) => member(index, item))
      : Object.fromEntries(Object.entries(value).map(([key, item]) => [key, member(key, item)]));
    return { value: evaluated, size, depth };
  }

  #text(text: string, level: number): Measured {
    const pieces = splitTags(text);
    const [only] = pieces;
    if (pieces.length === 1 && typeof only === "object") return this.#tag(only.path, level, false);
    let joined = "";
    for (const piece of pieces) {
      joined += typeof piece === "string" ? piece : this.#tag(piece.path, level, true).value;
      withinLimit(joined.length);
    }
    return scalar(joined);
  }

  #tag(path: string, level: number, asText: boolean): Measured {
    const repeated = this.#chain.indexOf(path);
    if (repeated >= 0) {
      const loop = [...this.#chain.slice(repeated), path].map(spellTag).join(" -> ");
      this.#chain.length = repeated + 1;
      throw new TemplateFault(`infinite tag loop detected: ${loop}`);
    }
    if (this.#chain.push(path) > maxChain)
      throw new TemplateFault(`tags lead to tags more than ${maxChain} times.`);
    const found = this.#results.get(path) ?? this.#evaluate(path, level);
    this.#results.set(path, found);
    if (level + found.depth > maxDepth) throw tooDeep();
    const result = asText ? scalar(textOf(found.value)) : found;
    withinLimit(result.size);
    // Within another tag's value, a shared part costs nothing until that tag is used.
    if (asText || this.#chain.length === 1) this.#totalSize += result.size;
    if (this.#totalSize > maxTotalMiB * 2 ** 20) {
      throw new TemplateFault(`the install's tags give more than ${maxTotalMiB} MiB. Split the install.`);
    }
    this.#chain.pop();
    return result;
  }

  #evaluate(path: string, level: number): Measured {
    const expression = parseJsonPath(path);
    if ("literal" in expression) return scalar(expression.literal);
    const matches = this.#search.all(expression, this.scope.all);
    const [match] = matches;
    if (!match) throw new TemplateFault("no results. A tag must give exactly one.");
    if (matches.length > 1) {
      throw new TemplateFault(`too many results (${matches.length}). A tag must give exactly one.`);
    }
    return this.#value(match.value, valueAt(this.scope.written, pathOf(match)), level);
  }

  #visit(): void {
    if (++this.#visits <= maxVisits) return;
    throw new TemplateFault(`the install's tags look at more than ${maxVisits.toLocaleString("en")} values.`);
  }
}

function scalar(value: Exclude<Json, object>): Measured {
  return { value, size: String(value).length, depth: 0 };
}

function withinLimit(size: number): number {
  if (size > maxValueMiB * 2 ** 20) throw new TemplateFault(`the value grows past ${maxValueMiB} MiB.`);
  return size;
}

function tooDeep(): TemplateFault {
  return new TemplateFault(`values are nested more than ${maxDepth} levels deep.`);
}

function textOf(value: Json): string {
  if (value === null)
    throw new TemplateFault("null inside text. Give it a value, or make the tag the whole field.");
  return typeof value === "string" ? value : sortedJson(value);
}

/** An object would list keys such as "10" first, however it was built. */
function sortedJson(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(sortedJson).join(",")}]`;
  if (!isMap(value)) return stringifyJson(value);
  const entries = Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1));
  return `{${entries.map(([key, item]) => `${JSON.stringify(key)}:${sortedJson(item)}`).join(",")}}`;
}
