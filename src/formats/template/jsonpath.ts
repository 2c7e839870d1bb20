import { isMap, type Json, type JsonPath, valueAt } from "../../model/json.ts";
import { TemplateFault } from "./fault.ts";
import type { Expression, Literal, Operator, Selector } from "./jsonpath-syntax.ts";

/** A value, and the way to it from the root. */
export interface Match {
  value: Json;
  from?: { parent: Match; step: string | number };
}

const comparisons: Record<Operator, (a: Literal, b: Literal) => boolean> = {
  // Unlike `===`, these compare a bigint with a number.
  "==": (a, b) => a <= b && a >= b,
  "!=": (a, b) => a < b || a > b,
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
};

export function pathOf({ from }: Match): JsonPath {
  return from ? [...pathOf(from.parent), from.step] : [];
}

/** As a tag would spell it. */
export function describePath(path: JsonPath): string {
  const steps = path.map((step) =>
    typeof step === "number" ? `[${step}]` : `.${step.replaceAll(".", "\\.")}`,
  );
  return steps.join("").replace(/^\./, "");
}

/** Evaluates paths. `visit` hears of each value that is looked at, and may throw to end a long search. */
export class Search {
  constructor(private readonly visit: () => void) {}

  /** Throws when a key or an index is in none of the values that it is looked for in. */
  all(expression: Expression, root: Json): Match[] {
    return this.#run(expression, { value: root }, true);
  }

  #run(expression: Expression, root: Match, strict: boolean): Match[] {
    if ("literal" in expression) return [{ value: expression.literal }];
    let matches = [root];
    for (const selectors of expression.steps) {
      const found = selectors.flatMap((selector) => matches.flatMap((one) => this.#select(selector, one)));
      const [[first], [selector]] = [matches, selectors];
      if (strict && found.length === 0 && first && selector) refuseMissing(selector, first);
      matches = found;
    }
    return matches;
  }

  #select(selector: Selector, parent: Match): Match[] {
    this.visit();
    const { value } = parent;
    const items = (): Match[] => (Array.isArray(value) ? this.#children(parent) : []);
    switch (selector.kind) {
      case "key":
        return child(parent, selector.key);
      case "index":
        return Array.isArray(value)
          ? child(parent, selector.index + (selector.index < 0 ? value.length : 0))
          : [];
      case "slice":
        return items()
          .slice(selector.start, selector.end)
          .filter((_, index) => index % selector.stride === 0);
      case "children":
        return this.#children(parent);
      case "descendants":
        return [parent, ...this.#children(parent).flatMap((one) => this.#select(selector, one))];
      case "filter":
        return items().filter((item) => this.#passes(selector, item));
    }
  }

  #children(parent: Match): Match[] {
    const { value } = parent;
    const steps = Array.isArray(value) ? [...value.keys()] : Object.keys(isMap(value) ? value : {});
    return steps.flatMap((step) => {
      this.visit();
      return child(parent, step);
    });
  }

  #passes({ left, test }: Extract<Selector, { kind: "filter" }>, item: Match): boolean {
    const found = this.#run(left, item, false);
    if (!test) return found.length > 0;
    const [a, b] = [found, this.#run(test.right, item, false)].map(comparable);
    if (a === undefined || b === undefined) return false;
    if (typeName(a) === typeName(b)) return comparisons[test.operator](a, b);
    throw new TemplateFault(`the filter compares ${typeName(a)} with ${typeName(b)}.`);
  }
}

function child(parent: Match, step: string | number): Match[] {
  const value = valueAt(parent.value, [step]);
  return value === undefined ? [] : [{ value, from: { parent, step } }];
}

function comparable([first, second]: Match[]): Literal | undefined {
  if (second) throw new TemplateFault("a filter compares one value at a time.");
  const value = first?.value ?? undefined;
  if (typeof value === "object") throw new TemplateFault(`a filter cannot compare ${typeName(value)}.`);
  return value;
}

function typeName(value: Json): string {
  if (value === null) return "null";
  if (typeof value === "object") return Array.isArray(value) ? "a list" : "a map";
  return typeof value === "bigint" ? "a number" : `a ${typeof value}`;
}

function refuseMissing(selector: Selector, parent: Match): void {
  if (selector.kind !== "key" && selector.kind !== "index") return;
  const path = pathOf(parent);
  const missing = describePath([...path, selector.kind === "key" ? selector.key : selector.index]);
  throw new TemplateFault(
    `${missing} is not found. ${describePath(path) || "The context"} ${contents(parent.value)}.`,
  );
}

function contents(value: Json): string {
  if (Array.isArray(value)) return `is a list of ${value.length}`;
  if (!isMap(value)) return `is ${typeName(value)}`;
  const keys = Object.keys(value);
  if (keys.length === 0) return "is empty";
  return `has: ${keys.slice(0, 20).join(", ")}${keys.length > 20 ? " and more" : ""}`;
}
