import { TemplateFault } from "../../../src/formats/template/fault.ts";
import { parseJsonPath } from "../../../src/formats/template/jsonpath-syntax.ts";
import { TemplateEvaluator } from "../../../src/formats/template/template.ts";
import { PermanentError } from "../../../src/model/errors.ts";
import { stringifyJson } from "../../../src/model/json.ts";
import type { Random } from "../random.ts";
import { type Target, words } from "../target.ts";

const data = {
  name: "shop",
  "a.b": { 10: 1, big: 2n ** 62n, none: null, empty: {} },
  ports: [
    { name: "http", port: 80, open: true, tags: ["a", "b"] },
    { name: "https", port: 443.5, open: false, tags: [] },
  ],
  many: Array.from({ length: 300 }, (_, index) => index),
  deep: Array.from({ length: 40 }).reduce((deep) => ({ deep }), "end"),
};
const keys = words("name ports port open tags deep many a\\.b big none again __proto__ length");
const paths = words(
  "name ports[0] ports[-1].port a\\.b deep.deep many[7] again $ ports[?(@.open==true)].name",
);
const literals = words('\'http\' "a\\"b" 80 -1 443.5 true 4611686018427387904');

function steps(random: Random, mayFilter: boolean) {
  const number = () => random.pick(["", "0", "1", "-1", "2", "300", "99999999999999999999"]);
  const member = () =>
    random.either(
      () => String(random.below(3)),
      () => `'${random.pick(keys)}'`,
      () => random.list(2, 3, number).join(":"),
      () => "*",
    );
  const operand = () => (random.oneIn(2) ? random.pick(literals) : `@${steps(random, false)}`);
  const test = () => (random.oneIn(4) ? "" : random.pick(words("== != < <= > >=")) + operand());
  const step = () =>
    random.either(
      () => `.${random.pick(keys)}`,
      () => random.pick([".*", "..*", `..${random.pick(keys)}`]),
      () => `[${random.list(1, 3, member)}]`,
      () => (mayFilter ? `[?(@${steps(random, false)}${test()})]` : ""),
    );
  return random.list(0, 3, step).join("");
}

function text(random: Random) {
  const path = () => random.pick(paths) + (random.oneIn(2) ? steps(random, true) : "");
  const piece = () => (random.oneIn(4) ? random.pick(words("x $(VAR) $$(a)$ $ )$ (")) : `$(${path()})$`);
  return random.list(1, 2, piece).join("");
}

/** An input's first line is a template's text. The rest is the value `again`, whose tags are evaluated too. */
export const target: Target = {
  generate: (random) => `${text(random)}\n${text(random)}`,
  tokens: [...words("$( )$ $$( . .. * [ ] [*] [0,0] ,* ?( ) [?(@ @ == : , ' \" \\"), ...keys, ...literals],
  maxBytes: 2 ** 20,
  quickInputs: 500,
  run(input) {
    const [first = "", ...rest] = input.toString().split("\n");
    try {
      // A tag bounds the length of its path, so the parser is also given the path alone.
      parseJsonPath(first.slice(2, -2));
    } catch (error) {
      if (!(error instanceof TemplateFault)) throw error;
    }
    const written = { again: rest.join("\n") };
    stringifyJson(new TemplateEvaluator({ all: { ...data, ...written }, written }).evaluate([first], "file"));
  },
  isRefusal: (error) => error instanceof PermanentError,
};
