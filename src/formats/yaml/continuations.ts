import { CST, Lexer } from "yaml";

// Between quotes or brackets, go-yaml lets a line start anywhere, while the YAML specification wants it
// right of its key. Leading spaces mean nothing there, so adding some changes no value and no line number.

/** Each mended value costs another pass over the document. */
const maxCharactersLexed = 10_000_000;

/** The document with every such line indented as the specification asks. */
export function indentContinuations(document: string): string {
  let text = document;
  let mendedAt = -1;
  for (let lexed = 0; lexed < maxCharactersLexed; lexed += text.length) {
    const cut = findFlowValue(text, ({ closed }) => !closed);
    if (!cut || cut.start <= mendedAt) break;
    // At the top of a document no line is too far left, so there the whole value is seen.
    const whole = findFlowValue(text.slice(cut.start), () => true);
    if (!whole?.closed) break;
    const end = cut.start + whole.end;
    const indent = " ".repeat(Math.min(cut.start - text.lastIndexOf("\n", cut.start), 100));
    text =
      text.slice(0, cut.start) + text.slice(cut.start, end).replaceAll("\n", `\n${indent}`) + text.slice(end);
    mendedAt = cut.start;
  }
  return text;
}

interface FlowValue {
  start: number;
  end: number;
  closed: boolean;
}

/** The first outermost quoted or bracketed value that is `wanted`. */
function findFlowValue(text: string, wanted: (value: FlowValue) => boolean): FlowValue | undefined {
  let [start, end, depth] = [0, 0, 0];
  let unquoted = false;
  for (const lexeme of new Lexer().lex(text)) {
    const type: CST.TokenType | null = unquoted ? null : CST.tokenType(lexeme);
    unquoted = type === "scalar";
    if (type === "scalar" || type === "doc-mode") continue;
    if (depth === 0) start = end;
    if (type !== "flow-error-end") end += lexeme.length;
    let closed: boolean | undefined;
    if (type === "flow-map-start" || type === "flow-seq-start") depth++;
    else if ((type === "flow-map-end" || type === "flow-seq-end") && depth > 0)
      closed = --depth === 0 || undefined;
    else if (type === "flow-error-end") closed = false;
    else if (type?.endsWith("quoted-scalar")) closed = isClosed(lexeme) && (depth === 0 || undefined);
    if (closed !== undefined && wanted({ start, end, closed })) return { start, end, closed };
  }
  return undefined;
}

function isClosed(quoted: string): boolean {
  const rest = quoted.slice(1).replace(quoted[0] === '"' ? /\\./gs : /''/g, "");
  return rest.endsWith(quoted.charAt(0));
}
