import { closest, distance } from "fastest-levenshtein";

export function describeUnknown(what: string, name: string, known: readonly string[]): string {
  const unknown = `unknown ${what} ${JSON.stringify(name)}.`;
  if (known.length === 0) return `${unknown} The config has none.`;
  const nearest = closest(name.toLowerCase(), known);
  const isTypo = distance(name.toLowerCase(), nearest.toLowerCase()) <= Math.max(2, name.length / 3);
  if (isTypo) return `${unknown} Did you mean "${nearest}"?`;
  const all = known.length > 1 && known.length <= 20 ? `, of: ${known.join(", ")}` : "";
  return `${unknown} The nearest is "${nearest}"${all}.`;
}
