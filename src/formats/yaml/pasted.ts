const signs: readonly (readonly [sign: RegExp, reason: string])[] = [
  [/(?:^ *|[:-])\xa0/, "a no-break space stands where a space belongs."],
  [/^```/, "a Markdown fence is left in the file."],
  [/^\s*\/\//, 'a comment starts with "#", not "//".'],
];

/** What comes along when text is copied, and explains an error on its line better than the grammar does. */
export function pastingMistake(text: string, offset: number): string | undefined {
  const [line = ""] = text.slice(text.lastIndexOf("\n", offset - 1) + 1).split("\n", 1);
  return signs.find(([sign]) => sign.test(line))?.[1];
}
