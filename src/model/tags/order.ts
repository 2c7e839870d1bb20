/** A tag as the ordering sees it. Numbers stay digits, so that none is too long. */
export interface Version {
  /** The leading dotted integers, without leading zeros. Empty if there are none. */
  numbers: string[];
  /** All that follows them. */
  suffix: string;
}

export function parseVersion(text: string): Version {
  const [lead = "", dotted] = /^v?(\d+(?:\.\d+)*)/.exec(text) ?? [];
  return { numbers: dotted?.split(".").map(withoutLeadingZeros) ?? [], suffix: text.slice(lead.length) };
}

/** kluctl's ordering: by the numbers, then a release above any suffix, then by the suffix's tokens. */
export function compareVersions(a: Version, b: Version): number {
  const numbersOf = ({ numbers }: Version): string[] => (numbers.length > 0 ? numbers : ["0"]);
  return (
    compareLists(numbersOf(a), numbersOf(b), compareNumbers) ||
    Number(a.suffix === "") - Number(b.suffix === "") ||
    compareLists(tokensOf(a.suffix), tokensOf(b.suffix), compareTokens)
  );
}

/** Unlike `localeCompare`, the same on every machine. */
export function compareText(a: string, b: string): number {
  return Number(a > b) - Number(a < b);
}

function tokensOf(suffix: string): string[] {
  return suffix.match(/\d+|[A-Za-z]+|[^\dA-Za-z.]+/g) ?? [];
}

function compareTokens(a: string, b: string): number {
  const [aIsNumber, bIsNumber] = [/^\d/.test(a), /^\d/.test(b)];
  if (aIsNumber && bIsNumber) return compareNumbers(withoutLeadingZeros(a), withoutLeadingZeros(b));
  return Number(aIsNumber) - Number(bIsNumber) || compareText(a, b);
}

function compareNumbers(a: string, b: string): number {
  return a.length - b.length || compareText(a, b);
}

function compareLists(a: string[], b: string[], compare: (a: string, b: string) => number): number {
  for (const [index, item] of a.entries()) {
    const other = b[index];
    const order = other === undefined ? 1 : compare(item, other);
    if (order !== 0) return order;
  }
  return a.length - b.length;
}

function withoutLeadingZeros(digits: string): string {
  return digits.replace(/^0+(?=\d)/, "");
}
