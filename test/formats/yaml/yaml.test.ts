import { execFileSync, spawnSync } from "node:child_process";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { toJsonNumber } from "../../../src/formats/yaml/scalars.ts";
import { readYaml, writeYaml } from "../../../src/formats/yaml/yaml.ts";
import type { Json } from "../../../src/model/json.ts";

const patch = ["patch", "--local", "-f", "-", "--type=merge", "-p", "{}", "-o", "json"];
const options = { env: { PATH: process.env.PATH, KUBERC: "off" }, maxBuffer: 2 ** 26 };
const head = "apiVersion: v1\nkind: Probe\nmetadata: {name: a}\n";
const jsonHead = '"apiVersion": "v1", "kind": "Probe", "metadata": {"name": "a"}';

/** Numbers keep their digits, so that no rounding can hide a difference. */
function kubectlReads(input: string | Buffer): unknown[] {
  const output = execFileSync("kubectl", patch, { ...options, input }).toString();
  return output
    .split(/(?<=\n\})\n/)
    .filter(Boolean)
    .map((text) =>
      JSON.parse(
        text.replace(/"(?:[^"\\]|\\.)*"|(-?\d[\d.e+-]*)/g, (all, digits) => (digits ? `"#${digits}"` : all)),
      ),
    );
}

function spelled(value: Json): unknown {
  const digits = (_: string, item: unknown) =>
    typeof item === "number" || typeof item === "bigint" ? `#${item}` : item;
  return JSON.parse(JSON.stringify(value, digits));
}

const read = (input: string | Buffer) => readYaml(Buffer.from(input), "app.yaml");
const values = (input: string | Buffer) => read(input).map(({ value }) => value);

function expectAgreement(bodies: string[]) {
  const theirs = kubectlReads(bodies.map((body) => `${head}${body}\n`).join("---\n"));
  expect(theirs).toHaveLength(bodies.length);
  for (const [index, body] of bodies.entries()) {
    expect(values(`${head}${body}\n`).map(spelled), JSON.stringify(body)).toEqual([theirs[index]]);
  }
}

describe("readYaml", () => {
  it("reads file modes, boolean words, dates and big integers as Kubernetes users expect", () => {
    expect(
      values('[0440, 0o440, 440, "0440", off, "off", NO, "NO", 2031-04-05, =, 9007199254740993]'),
    ).toEqual([[288, 288, 440, "0440", false, "off", false, "NO", "2031-04-05", "=", 9007199254740993n]]);
  });

  it("agrees with kubectl on scalars, as values and as keys", () => {
    const keys =
      `y Y n N yes Yes YES yEs no NO on On ON oN off OFF true True TRUE tRue 0440 0o440 0O17 08 09.5 00 0x1F
      0X1f +0x1 0x_1 0xg 0b11 -0b11 0b-11 0b2 1_000 1__0 _1 1_ 1:30 190:20:30.15 1e3 1E+3 1e-7 1. .5 +.5 -.5 .5_0 ._5
      .1e1 . + -0 1e400 0x1p2 1e18 1e19 1e21 100000.0 1000000.0 0.0001 0.00001 3.14159265358979 1.10 1.2.3 = 2031-04-05
      2031-04-05T10:00:00Z 9007199254740993 9007199254740993.0 9223372036854775807 -9223372036854775808
      -9223372036854775809 18446744073709551616 __proto__ constructor toString`.split(/\s+/);
    const onlyValues = ["~", "null", "Null", "NULL", "nUll", "", "<<", "-0.0", "9223372036854775808"];
    expectAgreement([
      ...[...keys, ...onlyValues].map((text) => `v: ${text}`),
      ...[...keys, ".inf", "-.INF", ".NaN"].map((text) => `v:\n  ${text}: 1`),
    ]);
  });

  it("agrees with kubectl on anchors, merges, tags, duplicate keys and layout", () => {
    expectAgreement([
      "v: {a: 1, a: 2}",
      "v: {a: 1, <<: {a: 2, b: 1}, b: 3}",
      'v: {<<: [{a: 1}, {a: 2, c: 3}], "<<": 1}',
      "a: &x {p: 1, q: &s [1]}\nb: {<<: *x, p: 2}\nc: *s",
      "a: &x 1\nb: &z [*x]\nc: &x 2\nd: [*z, *x]",
      "&k a: &w word\nb: *k\n*w : 1",
      "a: &x\nb: *x",
      "v: {__proto__: {polluted: true}, w: {<<: {__proto__: 1}}}",
      'v: [!!str 1, !!int "1", !!float 1, !own 1, ! 1, !!binary aGk=, !!null "", !!bool "yes", !!str , 1]',
      "v: [!!timestamp 2031-04-05, !!set {a}, !!omap [a: 1], !own {a: no}]",
      'v: {a:1, b: c:d, "e":1, f, g: }',
      "? a\n: 1\n? b",
      "v:\n- a\n-\n- - b\n- c: 1\n  d:",
      "v: |\n  a\n\n   b\n\nw: |+\n  a\n\nx: |-\n  a\ny1: |2\n    a\n  b",
      "v: >\n  a\n  b\n\n  c\n    d\n  e\nw: >-\n\n  a \n  b\nx: |\nz: 1",
      "v: |\n  a\n  \n     \n  # b\n  ---\n  \tc",
      "v: a\n  b\n\n  c # d",
      "v: 'it''s\n\n  so'\nw: \"a\\\n  b\\x41\\u00e9\\U0001F600\\e\\0\\N\\_\\L\\ \"",
      'v: "a"#c\nw: [1]#c',
      "v:\ta\t\nw: a\tb",
      'v: [\na,\n"b\nc", {d:\ne}\n]\nw: "a\nb"\nx:\n  z: \'a\n  b\n\nc\'',
      'v:\n  - k: {\n  "a": [1,\n  2] }\n    l: |\n      "[\n      x',
      "v: a\u0085 b",
      "v: |\n  a\u2028  b\u2029   c\nw: 'a\u2028  b'",
      "v: 1\n...",
      'v: "a \\\n\n  \n  b\\\\\n\n  c"',
      "v: |2+\n\nw: |2-\n\n  a",
    ]);
  });

  it("agrees with kubectl on generated number-like text", () => {
    const unit = fc.constantFrom(..."0011789+-_..eExXoObBaf");
    const texts = fc.sample(fc.string({ unit, minLength: 1, maxLength: 7 }), { seed: 1, numRuns: 2500 });
    expectAgreement(texts.filter((text) => text !== "-").map((text) => `v: ${text}\nw: {${text}: 1}`));
  });

  const two = `${head}v: |\n  é\n  b\n---\n${head}v: |\n  end`;
  it.each<[string, string | Buffer]>([
    ["no final newline", two],
    ["CRLF", two.replaceAll("\n", "\r\n")],
    ["a byte-order mark", `\ufeff${two}`],
    ["UTF-16LE", Buffer.from(`\ufeff${two}`, "utf16le")],
    ["UTF-16BE", Buffer.from(`\ufeff${two}`, "utf16le").swap16()],
    ["empty documents", `---\n# note\n--- # note\n\n---  \n${head}---\nnull\n---\n---\n${head}---`],
    ["a JSON stream", `{${jsonHead}, "v": "}\\"\\/\\ud83d\\ude00"}{${jsonHead}}\n\n{\n\t${jsonHead}\n}`],
    [
      "JSON numbers",
      `{${jsonHead},\n\t"v": [9007199254740993, 1.0, 1e3, -0, 1e19], "a": 1, "a": 2, "__proto__": {}}`,
    ],
    ["JSON and then YAML", `{${jsonHead}}\n---\n${head}v: no\n`],
    ["flow style", "{apiVersion: v1, kind: Probe, metadata: {name: a}, v: no}\n"],
  ])("agrees with kubectl on a file with %s", (_, input) => {
    expect(values(input).map(spelled)).toEqual(kubectlReads(input));
  });

  it("gives the line where each document's content starts", () => {
    expect(read("# a\n\na: 1\n---\n---\n# b\nb: [\n1]\n---\nc: 1").map(({ line }) => line)).toEqual([
      3, 7, 10,
    ]);
    expect(read('\n{"a":\n1}\n\n{"b": 1}\n---\nc: 1').map(({ line }) => line)).toEqual([2, 5, 7]);
  });

  it.each([
    ['v: "tulip', "closing quote"],
    ['v: "\\qtulip"', "backslash"],
    ["v: *tulip", "no anchor"],
    ["v: &tulip [*tulip]", "contains it"],
    ["v: tulip: b", "needs quotes"],
    ["v: @tulip", "reserved character"],
    ["v: |tulip", "invalid YAML"],
    ["v: !!int tulip", "tag"],
    ["v: {{ tulip }}", "template"],
    ["v: {<<: tulip}", "takes a map"],
    ["~: tulip", "key is null"],
    ["tulip: .inf", "infinity"],
    ["\ttulip: 1", "tab"],
    ["v: tulip\x01", "control character"],
    ["v:\xa0tulip\nw: 1", "no-break space"],
    ["// tulip\nw: 1", "a comment starts"],
    ["```\nw: tulip", "Markdown fence"],
    ["--- tulip", "only a comment"],
  ])("refuses %j as kubectl does, naming the line and quoting nothing", (body, reason) => {
    const input = `${head}---\n${head}${body}`;
    expect(spawnSync("kubectl", patch, { ...options, input }).status).toBe(1);
    expect(() => read(input)).toThrow(new RegExp(`^app\\.yaml:[89]: (?!.*tulip).*${reason}`));
  });

  it("refuses what kubectl would drop silently after a document's end", () => {
    expect(() => read("a: 1\n...\nb: 2\n")).toThrow(/app\.yaml:3: kubectl would ignore/);
  });

  it("refuses a field that only a Unicode separator parts from a comment, which kubectl would read", () => {
    expect(() => read("a: 1\n# note\u2028b: 2\n")).toThrow(/app\.yaml:2: a Unicode line/);
    expect(values("a: 1 # note\u2028\nb: |\n  # text\u2028  more\n")).toEqual([
      { a: 1, b: "# text\u2028more\n" },
    ]);
  });

  it("takes 200 levels of nesting and refuses more", () => {
    const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);
    expect(read(nested(200))).toHaveLength(1);
    for (const input of [nested(201), nested(100_000), `{"a": ${nested(100_000)}}`, "- ".repeat(100_000)]) {
      expect(() => read(input)).toThrow("app.yaml:1: values are nested more than 200 levels deep.");
    }
  });

  it("refuses aliases that expand without bound", () => {
    const levels = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`);
    expect(() => read(`a0: &a0 x\n${levels.join("\n")}`)).toThrow(/app\.yaml:\d+: aliases expand/);
    expect(() => read(`a: &a ${"x".repeat(2 ** 20)}\nb: [${"*a,".repeat(20)}]`)).toThrow("aliases expand");
  });

  it("gives each alias a copy of its own", () => {
    const [[first, second]] = values("- &a {b: 1}\n- *a") as Json[][];
    expect(second).toEqual(first);
    expect(second).not.toBe(first);
  });
});

describe("writeYaml", () => {
  it("writes what kubectl and readYaml both read back unchanged", () => {
    const tricky = [
      "off",
      "y",
      "0440",
      "2031-04-05",
      "=",
      "<<",
      "1e3",
      "1_0",
      "~",
      "",
      "---",
      "a: b",
      "😀",
      "k".repeat(1100),
    ];
    const unit = fc.constantFrom(..."ab01 \n\n\t\r:#-?'\"\\[{,&*!|>%.\0\x1b\x7f\x85\x90\xa0\u2028\ufeffé");
    const text = fc.oneof(
      fc.constantFrom(...tricky),
      fc.string({ unit }),
      fc.string({ unit: fc.constantFrom(..."ab \n#\t-") }),
    );
    const number = fc.oneof(
      fc.integer(),
      fc.double({ noNaN: true, noDefaultInfinity: true }),
      fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n),
    );
    const { json } = fc.letrec<{ json: Json }>((tie) => ({
      json: fc.oneof(
        { maxDepth: 2 },
        text,
        number.map(toJsonNumber),
        fc.constantFrom(null, true, false),
        fc.array(tie("json")),
        fc.dictionary(text, tie("json"), { noNullPrototype: true }),
      ),
    }));
    const objects = fc
      .sample(json, { seed: 2, numRuns: 500 })
      .map((v) => ({ apiVersion: "v1", kind: "Probe", metadata: { name: "a" }, v }));
    const written = objects.map(writeYaml).join("---\n");
    expect(values(written)).toEqual(objects);
    expect(kubectlReads(written)).toEqual(objects.map(spelled));
  });

  it("keeps ordinary text readable", () => {
    expect(writeYaml({ image: "web:1.2", on: "2031-04-05", script: "a\n  b\n" })).toBe(
      'image: web:1.2\n"on": "2031-04-05"\nscript: |\n  a\n    b\n',
    );
  });
});

it("takes no quadratic time over long runs of separators or blank lines", () => {
  const comment = `a: 1 #${"\u2028".repeat(500_000)}\n`;
  expect(readYaml(Buffer.from(comment), "a.yaml")).toEqual([{ value: { a: 1 }, line: 1 }]);
  const text = `a${"\n".repeat(500_000)}b`;
  expect(writeYaml(text).replaceAll(" ", "")).toBe(`|-\n${text}\n`);
});
