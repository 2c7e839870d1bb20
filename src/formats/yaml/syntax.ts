import { Composer, type CST, type ErrorCode, Lexer, type ParsedNode, Parser } from "yaml";
import { indentContinuations } from "./continuations.ts";
import { maxDepth, nestedTooDeep, YamlFault } from "./fault.ts";
import { pastingMistake } from "./pasted.ts";
import { checkTokens } from "./size.ts";

/** The library's own messages quote the source, so they are never passed on. */
const reasons: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: "a backslash in double quotes starts no known escape. Double it, or use single quotes.",
  BAD_INDENT: "the indentation is wrong, or a bracket is not closed.",
  BAD_SCALAR_START: "a value starts with a reserved character. Put it in quotes.",
  BLOCK_AS_IMPLICIT_KEY: 'the next line is indented too far, or a value that holds ": " needs quotes.',
  BLOCK_IN_FLOW: "a comma is missing between brackets, or a value there needs quotes.",
  MISSING_CHAR: "a closing quote or bracket, a colon, a comma or a dash is missing.",
  MULTILINE_IMPLICIT_KEY: "a key lacks its colon, or the space after it.",
  TAB_AS_INDENT: "a tab is used for indentation. Use spaces.",
};

/** Tokens that fit nowhere. Each costs far more than a valid one. */
const maxStrays = 10_000;

/** The syntax tree of one document, with every scalar still text, and the text that its offsets refer to. */
export function parseSyntax(text: string): { root: ParsedNode | null; text: string } {
  checkTokens(text);
  try {
    return { root: compose(text), text };
  } catch (fault) {
    const indented = indentContinuations(text);
    if (indented === text) throw fault;
    try {
      return { root: compose(indented), text: indented };
    } catch {
      // More likely a quote was left open, which the first fault points at.
      throw fault;
    }
  }
}

function compose(text: string): ParsedNode | null {
  const composer = new Composer({ schema: "failsafe", resolveKnownTags: false, uniqueKeys: false });
  const [document, ...more] = withoutStacks(() => [...composer.compose(tokens(text))]);
  // go-yaml takes a comment straight after a quote or a bracket.
  const error = document?.errors.find(({ message }) => !message.startsWith("Comments must be separated"));
  if (error) {
    // What is left open is noticed at the very end, past the last line.
    const offset = Math.min(error.pos[0], text.trimEnd().length);
    const reason = pastingMistake(text, offset) ?? reasons[error.code];
    throw new YamlFault(`invalid YAML: ${reason ?? "check the indentation and the quoting here."}`, offset);
  }
  const stray = more.find(({ contents }) => contents && contents.range[1] > contents.range[0]);
  if (stray) {
    throw new YamlFault('kubectl would ignore all that follows "...". Use "---" there.', stray.range[0]);
  }
  return document?.contents ?? null;
}

/** The library makes an `Error` for every mistake, and a document may hold nothing else. */
function withoutStacks<T>(work: () => T): T {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    return work();
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

function* tokens(text: string): Generator<CST.Token> {
  const parser = new Parser();
  const strays: number[] = [];
  const hasSeparators = /[\u2028\u2029]/.test(text);
  for (const lexeme of new Lexer().lex(text)) {
    const open = parser.stack.at(-1);
    if (hasSeparators && open?.type !== "block-scalar" && hidesText(lexeme)) {
      throw new YamlFault(
        "a Unicode line or paragraph separator ends this comment, and hides what follows. Remove it.",
        parser.offset,
      );
    }
    const source = lexeme[0] === '"' && open?.type !== "block-scalar" ? keepBlankLines(lexeme) : lexeme;
    for (const token of parser.next(hasSeparators ? trimAtSeparators(source, open) : source)) {
      if (token.type === "error" && strays.push(token.offset) > maxStrays) {
        throw new YamlFault("invalid YAML: check the indentation and the quoting here.", strays[0] ?? 0);
      }
      yield token;
    }
    // The stack also holds the document and the scalar being read.
    if (parser.stack.length > maxDepth + 2) throw nestedTooDeep(parser.offset);
  }
  yield* parser.end();
}

function hidesText(lexeme: string): boolean {
  return lexeme[0] === "#" && /[\u2028\u2029][^\S\u2028\u2029]*[^\s#]/.test(lexeme);
}

/** go-yaml keeps Unicode's line and paragraph separators but reads them as breaks, so it indents after them. */
function trimAtSeparators(lexeme: string, open: CST.Token | undefined): string {
  if (open?.type !== "block-scalar") return lexeme.replace(/(?<![ \t])[ \t]*([\u2028\u2029])[ \t]*/g, "$1");
  const indent = /^ +(?=\S)/m.exec(lexeme)?.[0].length ?? 0;
  return lexeme.replace(new RegExp(`([\u2028\u2029]) {0,${indent}}`, "g"), "$1");
}

/** In double quotes, each blank line after an escaped break is a newline. The library loses the first. */
function keepBlankLines(quoted: string): string {
  return quoted.replace(/\\\n((?:[ \t]*\n)+)|\\./gs, (sequence, blank?: string) =>
    blank ? `${blank.replace(/[ \t]*\n/g, "\\n")}\\\n` : sequence,
  );
}
