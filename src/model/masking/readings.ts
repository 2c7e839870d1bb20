/** A text, with some levels of quoting undone. */
export interface Reading {
  text: string;
  /** Where an offset of this reading lies in the text as it was written. */
  origin(offset: number): number;
}

/** An error may quote another that quotes a value in JSON. */
const maxLevels = 3;

const escapeSequence =
  /\\(?:x(\p{AHex}{2})|u(\p{AHex}{4})|U(000\p{AHex}{5}|0010\p{AHex}{4})|([abfnrtv"'\\/]))/gu;
const letters: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** The text itself, and what it says without the backslash escapes of JSON, Go and Starlark. */
export function* readingsOf(text: string): Generator<Reading> {
  let reading: Reading | undefined = { text, origin: (offset) => offset };
  for (let level = 0; reading; level++) {
    yield reading;
    reading = level < maxLevels ? unescaped(reading) : undefined;
  }
}

function unescaped({ text, origin }: Reading): Reading | undefined {
  if (!text.includes("\\")) return undefined;
  const offsets = new Uint32Array(text.length + 1);
  let [read, written] = [0, 0];
  const copyUpTo = (end: number): void => {
    while (read < end) offsets[written++] = read++;
  };
  const plain = text.replace(escapeSequence, (sequence, byte, unit, point, letter, at: number) => {
    const character: string = letter
      ? (letters[letter] ?? letter)
      : String.fromCodePoint(Number.parseInt(byte ?? unit ?? point, 16));
    copyUpTo(at);
    offsets.fill(at, written, written + character.length);
    written += character.length;
    read += sequence.length;
    return character;
  });
  copyUpTo(text.length + 1);
  return plain === text ? undefined : { text: plain, origin: (offset) => origin(offsets[offset] ?? 0) };
}
