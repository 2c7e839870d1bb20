/** Text to keep as it is, or the path inside a `$(path)$`. */
export type Piece = string | { path: string };

export const maxValueMiB = 4;

const quoted = String.raw`"(?:[^"\\\n]|\\.){0,1000}"|'(?:[^'\\\n]|\\.){0,1000}'`;
const atom = String.raw`[^()"'\\\n]|\\.|${quoted}`;
const balanced = String.raw`(?:${atom}|(?<=\?)\((?:${atom}){0,1000}\)){0,1000}`;
/** Meant as a tag, so it has to fail as one and not stay behind as text. */
const botched = String.raw`[\w.-]{0,1000}\[(?:(?!\$\().){0,1000}?`;
/** `$(HOST)$(PORT)` is two of Kubernetes' own variables. */
const adjoiningVariable = String.raw`[A-Za-z_]\w*\)\$\(`;
const tag = new RegExp(String.raw`(\$?)\$\((?!${adjoiningVariable})(${balanced}|${botched})\)\$`, "g");

/** `$$(path)$` is the text `$(path)$`. All that is not a whole tag is text, such as `$(VAR)` and `$$(VAR)`. */
export function splitTags(text: string): Piece[] {
  // A longer text is refused as a value anyway, and the pattern would overflow its stack on it.
  if (text.length > maxValueMiB * 2 ** 20 || !text.includes(")$")) return [text];
  const pieces: Piece[] = [];
  let end = 0;
  for (const { 0: written, 1: escaped, 2: path = "", index } of text.matchAll(tag)) {
    pieces.push(text.slice(end, index), escaped ? written.slice(1) : { path });
    end = index + written.length;
  }
  return [...pieces, text.slice(end)].filter((piece) => piece !== "");
}

export function spellTag(path: string): string {
  return `$(${path})$`;
}
