/** Shorter values, such as `1` or `on`, would blank out half of every message and hide nothing. */
const shortestMasked = 4;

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
    const found = [...this.#spellings].filter((spelling) => text.includes(spelling));
    // Longest first, or a secret that contains another would be left half readable.
    found.sort((a, b) => b.length - a.length);
    return found.reduce((masked, spelling) => masked.replaceAll(spelling, "***"), text);
  }
}
