/** Whether `text` is `pattern`, in which `*` stands for any text, slashes included. */
export function matchesPattern(pattern: string, text: string): boolean {
  const [first = "", ...rest] = pattern.split("*");
  const last = rest.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const part of rest) {
    const found = text.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return text.slice(at).endsWith(last);
}

export function matchesAny(patterns: readonly string[], text: string): boolean {
  return patterns.some((pattern) => matchesPattern(pattern, text));
}

/** Whether some name matches `pattern` and one of `others`. */
export function mayOverlap(pattern: string, others: readonly string[]): boolean {
  return others.some((other) => {
    if (!pattern.includes("*") || !other.includes("*"))
      return matchesPattern(pattern, other) || matchesPattern(other, pattern);
    const [ours, theirs] = [pattern.split("*"), other.split("*")];
    const [[head = ""], [otherHead = ""], tail = "", otherTail = ""] = [
      ours,
      theirs,
      ours.at(-1),
      theirs.at(-1),
    ];
    return (
      (head.startsWith(otherHead) || otherHead.startsWith(head)) &&
      (tail.endsWith(otherTail) || otherTail.endsWith(tail))
    );
  });
}
