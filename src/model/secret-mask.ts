/** Shorter values, such as `1` or `on`, would blank out half of every message and hide nothing. */
const shortestMasked = 4;

const cutMark = "…";

/** Shortens another program's words. It marks the cut, so that a mask can hide a secret that was cut in two. */
export function cutShort(text: string, maxLength: number): string {
  return text.length > maxLength ? text.slice(0, maxLength) + cutMark : text;
}

/** The secret values that one piece of work has seen, and their removal from any text it emits. */
export class SecretMask {
  readonly #spellings = new Set<string>();

  constructor(values: Iterable<string> = []) {
    for (const value of values) this.add(value);
  }

  /** Masks a value as it is, line by line, and as base64, JSON and URLs spell it. */
  add(value: string): void {
    const lines = value.split("\n").map((line) => line.trim());
    for (const text of [value, ...lines].filter(({ length }) => length >= shortestMasked)) {
      const bytes = Buffer.from(text);
      this.#spellings
        .add(text)
        .add(bytes.toString("base64"))
        .add(JSON.stringify(text).slice(1, -1))
        .add(encodeURIComponent(bytes.toString()));
    }
  }

  hide(text: string): string {
    const isCut = text.includes(cutMark);
    const found = [...this.#spellings].flatMap((spelling) => [
      ...(text.includes(spelling) ? [spelling] : []),
      ...(isCut ? remnants(text, spelling) : []),
    ]);
    // Longest first, or a secret that contains another would be left half readable.
    found.sort((a, b) => b.length - a.length);
    return found.reduce((masked, spelling) => masked.replaceAll(spelling, "***"), text);
  }
}

/** The beginnings of `spelling` that stand before a cut in `text`, each with its mark. */
function remnants(text: string, spelling: string): string[] {
  const found: string[] = [];
  const start = spelling.slice(0, shortestMasked);
  for (let at = text.indexOf(start), cut = 0; at >= 0; at = text.indexOf(start, at + 1)) {
    if (cut < at + shortestMasked) cut = text.indexOf(cutMark, at + shortestMasked);
    if (cut < 0) break;
    if (spelling.startsWith(text.slice(at, cut))) found.push(text.slice(at, cut + 1));
  }
  return found;
}
