// Forges find no mention, reference or command inside code. So all text that others wrote goes there, and cannot leave.

/** Controls, line separators, and the marks that reorder or hide text. */
const unprintable = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

const maxCodeLength = 300;

function printable(text: string): string {
  return text.replace(unprintable, (mark) =>
    mark === "\t" ? mark : `\\u{${mark.codePointAt(0)?.toString(16)}}`,
  );
}

/** More backticks than the text has in a row. */
function fenceFor(text: string, least: number): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 0);
  return "`".repeat(Math.max(least, longest + 1));
}

/** Within a line, but not at its start, in a table or in HTML, where backticks mean something else. */
export function code(text: string): string {
  const whole = printable(text);
  const line =
    whole.length > maxCodeLength ? `${whole.slice(0, maxCodeLength).replace(/\p{Cs}$/u, "")}…` : whole;
  // GitLab looks for commands before it reads Markdown, and Markdown limits a fence's length.
  const tame = line.replace(/`{3,}/g, (run) => "\\`".repeat(run.length));
  const fence = fenceFor(tame, 1);
  return /^[` ]|[` ]$|^$/.test(tame) ? `${fence} ${tame} ${fence}` : fence + tame + fence;
}

export function commitName(commit: string): string {
  return code(commit.slice(0, 12));
}

/** A paragraph of its own. Every line begins with a space, a plus or a minus, so none can be taken for a fence or a command. */
export function codeBlock(lines: readonly string[], language: "diff" | "text"): string {
  const text = lines
    .map((line) => printable(/^[ +-]/.test(line) ? line : ` ${line}`))
    .map((line) => line.replace(/^(\s*)(?=```)/, "$1\\"))
    .join("\n");
  return `\`\`\`${language}\n${text}\n\`\`\``;
}
