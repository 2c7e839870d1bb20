import type { Random } from "./random.ts";

export interface Target {
  /** An input that is well formed, or nearly so. Nearly all are far smaller than `maxBytes`. */
  generate(random: Random, maxBytes: number): string | Buffer;
  /** What mutations insert: the punctuation and the words of the format. */
  tokens: readonly string[];
  /** The largest input that a long run tries. */
  maxBytes: number;
  /** How many inputs the quick run tries. */
  quickInputs: number;
  /** Parses the input, and asserts what must hold of any result. */
  run(input: Buffer): void | Promise<void>;
  /** Whether an error is the parser's own. Any other is a finding. */
  isRefusal(error: Error): boolean;
}

/** What breaks parsers of any format. */
export const awkward = [
  ...["", " ", "\t", "\n", "\r", "\r\n", "\0", "\x1b", "\x7f", "\x85", "\xa0", "\u2028", "\ufeff", "\ufffd"],
  ...["\\", '"', "'", "%", "é", "İ", "😀", "$&", "$`", "__proto__", "constructor", "toString", "length"],
  ...["0", "-0", "-1", "007", "65536", "4294967296", "9007199254740993", "9223372036854775808", "1e999"],
];

/** The tokens in a text that lists them with spaces in between. */
export function words(text: string) {
  return text.split(" ");
}
