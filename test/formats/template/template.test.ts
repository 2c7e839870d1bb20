import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { splitTags } from "../../../src/formats/template/tags.ts";
import { TemplateEvaluator } from "../../../src/formats/template/template.ts";
import { PermanentError } from "../../../src/model/errors.ts";
import type { Json, JsonMap } from "../../../src/model/json.ts";

const context = {
  n: 5,
  s: "5",
  z: null,
  m: { b: 1, a: 2 },
  r: "$(n)$",
  o: { k: "$(n)$" },
  l: [
    { k: "a", v: 1 },
    { k: "b", v: 2 },
  ],
  p: "$(q)$",
  q: "$(p)$",
};

function evaluate(template: Json, more: JsonMap = {}, data: JsonMap = {}) {
  const written = { ...context, ...more };
  return new TemplateEvaluator({ written, all: { ...written, ...data } }).evaluate(template, "web.yaml:3");
}

describe("tags", () => {
  it.each<[Json, Json]>([
    ["$(n)$", 5],
    ["$(.s)$", "5"],
    ["$(m)$", { b: 1, a: 2 }],
    ["$(n)$$(n)$", "55"],
    ["[$(n)$]", "[5]"],
    ["x=$(m)$", 'x={"a":2,"b":1}'],
    ["$(z)$", null],
    ["$(r)$", 5],
    ["$(o)$", { k: 5 }],
    ['$(l[?(@.k=="b")].v)$', 2],
    ["$(n", "$(n"],
    [{ "$(n)$": 1 }, { "$(n)$": 1 }],
    ['$(n)$$("")$', "5"],
    ['$("$")$$(n)$', "$5"],
    ["$$(n)$ is $(n)$", "$(n)$ is 5"],
    ["$(HOST):$(n)$ $(A)$(n)$", "$(HOST):5 $(A)5"],
    ['$(echo $(n)$) "$(basename "$(s)$")"', '$(echo 5) "$(basename "5")"'],
    ["a: $(n)$\nb: $(s)$\n", "a: 5\nb: 5\n"],
  ])("turns %j into %j", (template, result) => {
    expect(evaluate(template)).toEqual(result);
  });

  it.each([
    "$(VAR)",
    "$$(VAR)",
    "$(HOST)$(PORT)$(PATH)",
    // biome-ignore lint/suspicious/noTemplateCurlyInString: a shell script
    'cd ${HOME} && echo $1 $$ $(date +%s) $((1 + 2)) | grep -E "^(a|b)$"',
  ])("leaves %s alone", (text) => {
    expect(evaluate(text)).toBe(text);
  });

  it("keeps empty lists and maps, big integers and odd keys", () => {
    const odd = { e: [], m: {}, big: 9007199254740993n, ["__proto__"]: { 10: false, 9: "<" } };
    expect(evaluate(["$(odd)$", []], { odd })).toEqual([odd, []]);
    expect(evaluate("=$(odd)$", { odd })).toBe(
      '={"__proto__":{"10":false,"9":"<"},"big":9007199254740993,"e":[],"m":{}}',
    );
  });

  it("does not look for tags in data, however it is reached", () => {
    const data = { secret: { password: "a$(n)$b$$(n)$" } };
    const { password } = data.secret;
    expect(
      evaluate(["$(secret)$", "$(via)$", "$(..password)$"], { via: "<$(secret.password)$>" }, data),
    ).toEqual([data.secret, `<${password}>`, password]);
  });

  it("does not evaluate an escaped tag that a value holds", () => {
    expect(evaluate("$(a)$", { a: "$(b)$", b: "$$(n)$" })).toBe("$(n)$");
  });
});

describe("faults", () => {
  it.each([
    ["x$(z)$", "null inside text"],
    ["$(p)$", "infinite tag loop detected: $(p)$ -> $(q)$ -> $(p)$"],
    ["$(nope)$", "nope is not found"],
    ["x$(m.nope)$", "m.nope is not found. m has: b, a."],
    ["$(constructor)$", "constructor is not found"],
    ["$(l.length)$", "l.length is not found. l is a list of 2."],
    ["$()$", "empty path"],
    ["$( n )$", "no spaces"],
    ["$(l[*].v)$", "too many results"],
    ['$(l[?(@.k=="c")].v)$', "no results"],
    ['$(l[?(@.k=="b)].v)$', "invalid path"],
    ["$(l[?(process.exit(1))])$", "invalid path"],
    ['$(l[?(@.v=="1")].k)$', "compares a number with a string"],
  ])("refuses %s", (template, message) => {
    expect(() => evaluate(template)).toThrow(message);
  });

  it("gives the file, the field and the tags that led there", () => {
    expect(() => evaluate({ spec: { "a.b": [0, "x $(a)$"] } }, { a: { b: "$(m.c)$" } })).toThrow(
      new PermanentError("web.yaml:3: spec.a\\.b[1]: $(a)$ -> $(m.c)$: m.c is not found. m has: b, a."),
    );
  });

  it.each<Json>(["$(a)$", "x$(a)$", { inner: ["$(a)$"] }])("finds the loop in a: %j", (a) => {
    expect(() => evaluate("$(a)$", { a })).toThrow("infinite tag loop detected: $(a)$ -> $(a)$");
  });

  const ladder = (length: number, rung: (next: string) => Json): JsonMap => ({
    ...Object.fromEntries(Array.from({ length }, (_, n) => [`k${n}`, rung(`$(k${n + 1})$`)])),
    [`k${length}`]: "end",
  });
  const nest = (depth: number, inner: Json): Json => (depth === 0 ? inner : [nest(depth - 1, inner)]);

  it.each<[string, JsonMap, string]>([
    ["a long chain", ladder(30, (next) => next), "more than 20 times"],
    ["text that multiplies", ladder(15, (next) => next.repeat(10)), "grows past 4 MiB"],
    ["lists that multiply", ladder(15, (next) => Array(10).fill(next)), "grows past 4 MiB"],
    ["deep nesting", ladder(5, (next) => nest(50, next)), "more than 200 levels"],
    [
      "a path that multiplies",
      { k0: `$(deep${"[0,0]".repeat(40)})$`, deep: nest(40, 1) },
      "look at more than",
    ],
  ])("stops %s", (_, more, message) => {
    expect(() => evaluate("$(k0)$", more)).toThrow(message);
  });

  it("limits what all of an install's documents take together", () => {
    const written = { big: "x".repeat(2 ** 20) };
    const evaluator = new TemplateEvaluator({ written, all: written });
    expect(() => Array.from({ length: 65 }, () => evaluator.evaluate("$(big)$", "a.yaml"))).toThrow(
      "more than 64 MiB",
    );
  });
});

describe("any input", () => {
  const settings = { seed: 6, numRuns: 1000 };
  const units = [
    "$(",
    ")$",
    "$",
    "(",
    ")",
    "[",
    "]",
    "?(@",
    "'",
    '"',
    "\\",
    ".",
    "*",
    "==",
    "n",
    "l",
    "0",
    ":",
    " ",
    "\n",
  ];
  const text = fc.array(fc.constantFrom(...units), { maxLength: 16 }).map((parts) => parts.join(""));

  it("is split without losing more than an escape's dollar", () => {
    const rejoined = (input: string) =>
      splitTags(input)
        .map((piece) => (typeof piece === "string" ? piece : `$(${piece.path})$`))
        .join("");
    fc.assert(
      fc.property(text, (input) => {
        if (input.includes("$$("))
          expect(rejoined(input).replaceAll("$", "")).toBe(input.replaceAll("$", ""));
        else expect(rejoined(input)).toBe(input);
      }),
      settings,
    );
  });

  it("gives a value or a located error", () => {
    fc.assert(
      fc.property(text, (path) => {
        try {
          expect(evaluate(`$(${path})$`)).toBeDefined();
        } catch (error) {
          expect(error).toBeInstanceOf(PermanentError);
          expect(String(error)).toContain("web.yaml:3: $(");
        }
      }),
      settings,
    );
  });

  it("comes out of data as it went in, under any key", () => {
    fc.assert(
      fc.property(fc.string({ minLength: 1 }), fc.oneof(text, fc.jsonValue()), (key, value) => {
        const data = { data: { [key]: value as Json } };
        expect(evaluate(`$(data.${key.replace(/\W/g, "\\$&")})$`, {}, data)).toEqual(value);
      }),
      settings,
    );
  });
});

it("reads or refuses a tag that is left open for megabytes", () => {
  const filter = `?(${`"${"a".repeat(998)}"`.repeat(1000)})`;
  const open = (mebibytes: number) => `)$ $(${filter.repeat(mebibytes)}`;
  expect(evaluate(open(4))).toHaveLength(open(4).length);
  expect(() => evaluate(open(12))).toThrow("the value grows past 4 MiB");
});
