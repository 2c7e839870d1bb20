import { Document, Scalar, visit } from "yaml";
import { PermanentError } from "../model/errors.ts";
import type { Json } from "../model/json.ts";
import { YamlFault } from "./yaml-fault.ts";
import { resolvePlain } from "./yaml-scalars.ts";
import { parseSyntax } from "./yaml-syntax.ts";
import { ValueBuilder } from "./yaml-values.ts";

export interface YamlDocument {
  value: Json;
  /** Where its content starts. */
  line: number;
}

/** The non-empty documents of a YAML or JSON file, as kubectl reads them. Errors never quote the file. */
export function readYaml(bytes: Uint8Array, file: string): YamlDocument[] {
  return [...yamlDocuments(bytes, file)];
}

/** `readYaml`, parsing each document only when it is asked for. */
export function* yamlDocuments(bytes: Uint8Array, file: string): Generator<YamlDocument> {
  const builder = new ValueBuilder();
  const text = new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n");
  let line = 1;
  for (const section of text.split(/(?<=\n)(?=---)/)) {
    try {
      const source = section.endsWith("\n") ? section : `${section}\n`;
      const root = parseSyntax(source);
      const value = builder.build(root);
      if (root && value !== null)
        yield { value, line: line + source.slice(0, root.range[0]).split("\n").length - 1 };
    } catch (error) {
      if (!(error instanceof YamlFault)) throw error;
      throw new PermanentError(
        `${file}:${line + section.slice(0, error.offset).split("\n").length - 1}: ${error.message}`,
      );
    }
    line += section.split("\n").length - 1;
  }
}

/** What YAML forbids raw, or reads as a line break or a byte-order mark, and JSON leaves unescaped. */
const unescaped = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** One document, with a final newline, that kubectl and `readYaml` read back as `value`. */
export function writeYaml(value: Json): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === "string" && needsQuotes(node.value)) node.type = Scalar.QUOTE_DOUBLE;
    },
  });
  return document
    .toString({ lineWidth: 0, blockQuote: "literal", doubleQuotedAsJSON: true, singleQuote: false })
    .replace(unescaped, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function needsQuotes(text: string): boolean {
  if (resolvePlain(text) !== text || text.search(unescaped) >= 0) return true;
  // Besides merge keys: the dates, times and "=" of other YAML 1.1 readers, and blocks with fragile white space.
  return /^(?:<<|=|[-+]?\d[\d_]*(?::[\d_.]+)+)$|^\d{4}-\d\d?-\d|^\s|^---|^\.\.\.|[ \t]\n|\n\s*\n$|\n[ \t]+$/.test(
    text,
  );
}
