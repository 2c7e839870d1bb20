import { parseJson } from "../../model/json.ts";
import { TemplateFault } from "./fault.ts";

export type Literal = string | number | bigint | boolean;

export type Selector =
  | { kind: "key"; key: string }
  | { kind: "index"; index: number }
  | { kind: "slice"; start: number | undefined; end: number | undefined; stride: number }
  | { kind: "children" }
  | { kind: "descendants" }
  | { kind: "filter"; left: Expression; test?: { operator: Operator; right: Expression } };

/** Each step is a union of selectors. */
export type Expression = { literal: Literal } | { steps: Selector[][] };

const operators = ["==", "!=", "<=", ">=", "<", ">"] as const;
export type Operator = (typeof operators)[number];

const key = /(?:[^\s.,[\]()$@{}=!<>&|"'*\\]|\\.)+/y;
const quoted = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/y;
const escapes: ReadonlyMap<string, string> = new Map(Object.entries({ n: "\n", r: "\r", t: "\t" }));

/** Kubernetes' JSONPath, without its braces and with the leading dot optional. */
export function parseJsonPath(text: string): Expression {
  if (text === "") throw new TemplateFault("empty path.");
  if (/^\s|(?<!\\)\s$/.test(text)) throw new TemplateFault("a path takes no spaces around it.");
  return new Parser(text).whole();
}

class Parser {
  #at = 0;

  constructor(private readonly text: string) {}

  whole(): Expression {
    const literal = this.#string();
    const expression = literal === undefined ? this.#rootPath() : { literal };
    if (this.#at < this.text.length) throw this.#expected('".", "[" or the end');
    return expression;
  }

  #rootPath(): Expression {
    const first = this.#take(/[$@]|\.$/y) ? undefined : this.#name();
    return { steps: [...(first ? [[first]] : []), ...this.#steps(true)] };
  }

  #steps(mayFilter: boolean): Selector[][] {
    const steps: Selector[][] = [];
    for (;;) {
      if (this.#take(/\.(?=\.)/y)) steps.push([{ kind: "descendants" }]);
      if (this.#take(/\.?\[/y)) steps.push(this.#brackets(mayFilter));
      else if (this.#take(/\./y)) steps.push([this.#name() ?? this.#fail("a key")]);
      else return steps;
    }
  }

  #name(): Selector | undefined {
    if (this.#take(/\*/y)) return { kind: "children" };
    const name = this.#take(key);
    return name === undefined ? undefined : { kind: "key", key: name.replace(/\\(.)/g, "$1") };
  }

  #brackets(mayFilter: boolean): Selector[] {
    const selectors = [mayFilter && this.#take(/\?\( */y) ? this.#filter() : this.#member()];
    while (this.#take(/ *, */y)) selectors.push(this.#member());
    if (!this.#take(/]/y)) throw this.#expected('"]"');
    return selectors;
  }

  #member(): Selector {
    if (this.#take(/\*/y)) return { kind: "children" };
    const name = this.#string();
    if (name !== undefined) return { kind: "key", key: name };
    const start = this.#integer(/-?\d+/y);
    if (!this.#take(/:/y)) {
      return { kind: "index", index: start ?? this.#fail("an index, a key in quotes, * or a filter") };
    }
    const end = this.#integer(/-?\d+/y);
    const stride = this.#take(/:/y) ? this.#integer(/[1-9]\d*/y) : undefined;
    return { kind: "slice", start, end, stride: stride ?? 1 };
  }

  #filter(): Selector {
    const left = this.#operand();
    const written = this.#take(/ *(?:[=!<>]=|[<>]) */y)?.trim();
    const operator = operators.find((candidate) => candidate === written);
    const test = operator && { operator, right: this.#operand() };
    if (this.#take(/ *\)/y)) return { kind: "filter", left, ...(test && { test }) };
    throw this.#expected(test ? '")", since a filter holds one comparison' : `")" or ${operators.join(" ")}`);
  }

  #operand(): Expression {
    if (this.#take(/@/y)) return { steps: this.#steps(false) };
    const text = this.#string();
    if (text !== undefined) return { literal: text };
    const word = this.#take(/true|false|-?(?:0|[1-9]\d*)(?:\.\d+)?/y);
    const literal = parseJson(word ?? "null");
    return typeof literal === "object"
      ? this.#fail("@.key, text in quotes, a number, true or false")
      : { literal };
  }

  #string(): string | undefined {
    const inner = this.#take(quoted)?.slice(1, -1);
    return inner?.replace(/\\(.)/g, (_, letter: string) => escapes.get(letter) ?? letter);
  }

  #integer(pattern: RegExp): number | undefined {
    const digits = this.#take(pattern);
    return digits === undefined ? undefined : Number(digits);
  }

  #take(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#at;
    const match = pattern.exec(this.text)?.[0];
    this.#at += match?.length ?? 0;
    return match;
  }

  #fail(wanted: string): never {
    throw this.#expected(wanted);
  }

  #expected(wanted: string): TemplateFault {
    return new TemplateFault(`invalid path: at character ${this.#at + 1}, expected ${wanted}.`);
  }
}
