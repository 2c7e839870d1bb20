import assert from "node:assert/strict";
import { readYaml, writeYaml } from "../../../src/formats/yaml/yaml.ts";
import { PermanentError } from "../../../src/model/errors.ts";
import type { Random } from "../random.ts";
import { awkward, type Target, words } from "../target.ts";

const plain = [
  ...words("a b web items kind yes Off ~ null 1 -0 0x1F 0o17 017 0b-1 1_000 .5 1e3 1.e-7 1e400 1:30 = é"),
  ...words("9223372036854775807 18446744073709551615 123456789012345678901 2001-01-01 __proto__ a#b -a"),
  "two words",
];
const tags = words("!!str !!int !!float !!bool !!null !!binary !!map !!seq !!set !!merge !x ! !<a>");
const escapes = words('\\n \\t \\" \\\\ \\x41 \\u00e9 \\ud83d \\U0001F600 \\U00110000 \\_ \\N \\L \\0 \\\n');
const lineParts = ["a", "b c", " ", "  ", "\t", "#", ": ", "\u2028", "---", "- "];

/** Writes one document, and knows the anchors that it has defined. */
class Writer {
  readonly #anchors: string[] = [];

  constructor(private readonly random: Random) {}

  /** What follows a key's colon or an item's dash, to the end of its last line. */
  block(indent: string, depth: number): string {
    const { random } = this;
    if (depth === 0 || random.oneIn(3))
      return ` ${this.#flow(indent, depth)}${random.pick(["", "", " # c"])}\n`;
    const inner = indent + " ".repeat(1 + random.below(3));
    const line = () => `${random.oneIn(5) ? "" : inner + random.text(lineParts, 3)}\n`;
    return this.#decorated(() =>
      random.either(
        () => `\n${this.map(inner, depth - 1)}`,
        () => `\n${random.list(1, 3, () => `${inner}-${this.block(inner, depth - 1)}`).join("")}`,
        () => `${random.pick(words("| > |- |+ >- >+ |1 >2-"))}\n${random.list(0, 4, line).join("")}`,
      ),
    ).replace(/^/, " ");
  }

  map(indent: string, depth: number) {
    const { random } = this;
    const pair = () => {
      if (random.oneIn(15)) return `${indent}<<: ${this.#alias() ?? "[{a: 1}, {b: 2}]"}\n`;
      const key = random.oneIn(20) ? `? ${this.#flow(indent, 1)}\n${indent}` : random.pick(plain);
      return `${indent}${key}:${this.block(indent, depth)}`;
    };
    return random.list(1, 3, pair).join("");
  }

  #flow(indent: string, depth: number): string {
    const { random } = this;
    const lineBreak = () => `\n${random.oneIn(3) ? "" : `${indent} `}`;
    const items = (make) =>
      random.list(0, depth > 0 ? 3 : 0, make).join(random.oneIn(4) ? `,${lineBreak()}` : ", ");
    const item = () => this.#flow(indent, depth - 1);
    return (
      (random.oneIn(6) && this.#alias()) ||
      this.#decorated(() =>
        random.either(
          () => random.pick(plain),
          () => random.pick(plain),
          () => `"${random.text([...lineParts, ...escapes, lineBreak()], 4)}"`,
          () => `'${random.text([...lineParts, "''", lineBreak()], 4)}'`,
          () => `[${items(item)}]`,
          () => `{${items(() => `${random.pick(plain)}: ${item()}`)}}`,
        ),
      )
    );
  }

  #decorated(node: () => string) {
    const { random } = this;
    const text = (random.oneIn(20) ? `${random.pick(tags)} ` : "") + node();
    if (!random.oneIn(5)) return text;
    this.#anchors.push(random.pick(["x", "y", "z"]));
    return `&${this.#anchors.at(-1)} ${text}`;
  }

  #alias() {
    return this.#anchors.length > 0 ? `*${this.random.pick(this.#anchors)} ` : undefined;
  }
}

function json(random: Random, depth: number): string {
  const items = (make) => random.list(0, depth > 0 ? 3 : 0, make).join(random.pick([",", ",\n\t"]));
  const text = () => JSON.stringify(random.text(awkward, 3));
  const object = () => `{${items(() => `${text()}:${json(random, depth - 1)}`)}}`;
  if (depth === 3) return object();
  return random.either(
    object,
    text,
    () => `[${items(() => json(random, depth - 1))}]`,
    () => random.pick(words("1 -0 1E5 0.1 12345678901234567890 1e999 true null")),
  );
}

function generate(random: Random) {
  const document = () => {
    const writer = new Writer(random);
    if (random.oneIn(6)) return `${json(random, 3)}\n`;
    if (random.oneIn(6))
      return `kind: List\nitems:\n${random.list(1, 3, () => `-${writer.block("", 2)}`).join("")}`;
    return writer.map("", random.below(4));
  };
  const text = random
    .list(1, 2, document)
    .join(random.pick(["---\n", "--- # c\n", "...\n---\n", "---\n---\n"]));
  if (!random.oneIn(10)) return text;
  return random.either<string | Buffer>(
    () => text.replaceAll("\n", "\r\n"),
    () => `\ufeff${text}`,
    () => Buffer.from(`\ufeff${text}`, "utf16le"),
  );
}

export const target: Target = {
  generate,
  tokens: [
    ...[
      ": ",
      "- ",
      "? ",
      "\n",
      "\n  ",
      "\n- ",
      "\n---\n",
      "\n...\n",
      " #",
      "<<: ",
      "&x ",
      "*x ",
      "%YAML 1.1\n",
    ],
    ...words("[ ] { } , \" ' | > {{ }} %TAG"),
    ...tags,
    ...escapes,
  ],
  maxBytes: 2 ** 20,
  quickInputs: 200,
  run(input) {
    const documents = readYaml(input, "file");
    for (const { value } of documents) {
      const written = Buffer.from(writeYaml(value));
      // Written out, a large value may be past a limit that it was read within.
      if (written.length > 100_000) continue;
      assert.doesNotThrow(() => assert.deepEqual(readYaml(written, "written")[0]?.value, value));
    }
  },
  isRefusal: (error) => error instanceof PermanentError && /^file(?::\d+: |:? )/.test(error.message),
};
