import { ComparedObject, type Comparison } from "../../../model/comparison.ts";
import { groupBy } from "../../../model/group-by.ts";
import { code, codeBlock, commitName } from "../markdown.ts";

export type Result = Comparison & { app: string; target: string };

/** A paragraph, with the line breaks that come before it. If not all fit, those of the highest `rank` go first. */
interface Piece {
  text: string;
  rank: (typeof ranks)[keyof typeof ranks];
}

const ranks = { target: 0, fault: 1, prune: 2, object: 3, diff: 4 } as const;
const nouns = ["target", "message", "prune", "object", "diff"];

const actions = ComparedObject.shape.action.options;
const verbs = { pruned: "**Prune**", kept: "Stop managing", updated: "Update", created: "Create" };

const mostMessageLines = 30;
const mostListed = 10;
/** For the sentence that says what is left out. */
const reserve = 300;

/** The section of the comment, in at most `room` characters. */
export function describeDiffs(head: string, results: readonly Result[], room: number): string {
  const conflict = results.find((result) => result.outcome === "conflict");
  if (conflict) {
    const where = conflict.files.length > 0 ? ` in ${listOf(conflict.files)}` : "";
    return `**The commit ${commitName(head)} conflicts with the base branch**${where}. There is no diff until that is resolved.`;
  }
  const groups = groupBy(
    results.filter(({ outcome }) => outcome !== "unchanged"),
    ({ target: _, ...rest }) => JSON.stringify(rest),
  );
  if (groups.size === 0) return `Merging ${commitName(head)} would change nothing that Towline deploys.`;
  const pieces = [...groups.values()].toSorted((a, b) => urgencyOf(b) - urgencyOf(a)).flatMap(piecesOf);
  return fit(`What merging ${commitName(head)} would change:`, pieces, room);
}

export function countsOf(objects: readonly ComparedObject[]): string {
  const counts = actions.flatMap((action) => {
    const { length } = objects.filter((object) => object.action === action);
    return length > 0 ? [`${length} ${action}`] : [];
  });
  return counts.join(", ") || "no change to show";
}

/** Failures come first, and then prunes. */
function urgencyOf([result]: readonly Result[]): number {
  if (result?.outcome !== "changed") return result?.outcome === "failed" ? 2 : 0;
  return result.refusals.length > 0 ? 2 : Number(result.objects.some(({ action }) => action === "pruned"));
}

/** For the targets of one app that have the same result. */
function piecesOf(results: readonly Result[]): Piece[] {
  const [result] = results;
  if (!result || result.outcome === "unchanged" || result.outcome === "conflict") return [];
  const title = (verdict: string): Piece => ({
    text: `\n\n#### ${code(result.app)} at ${listOf(results.map(({ target }) => target))}: ${verdict}`,
    rank: ranks.target,
  });
  if (result.outcome !== "changed")
    return [title(result.outcome === "failed" ? "the render fails" : "not compared"), quoted(result.message)];
  const { objects, refusals, notes } = result;
  const sorted = objects.toSorted((a, b) => actions.indexOf(a.action) - actions.indexOf(b.action));
  return [
    title(`${refusals.length > 0 ? "the dry-run fails; " : ""}${countsOf(objects)}`),
    ...refusals.map(quoted),
    ...notes.map((note) => ({ text: `\n\n_${note}_`, rank: ranks.fault })),
    ...sorted.flatMap(piecesOfObject),
  ];
}

function piecesOfObject({ action, name, isHook, diff }: ComparedObject): Piece[] {
  const isLeaving = action === "pruned" || action === "kept";
  const subject = `${verbs[action]} ${isHook ? "the hook " : ""}${code(name)}`;
  const line: Piece = { text: `\n\n${subject}`, rank: isLeaving ? ranks.prune : ranks.object };
  if (isLeaving) return [line];
  if (!diff) return [{ ...line, text: `${line.text} (its diff is not shown)` }];
  return [line, { text: `\n\n${codeBlock(diff.trimEnd().split("\n"), "diff")}`, rank: ranks.diff }];
}

function quoted(message: string): Piece {
  const lines = message.split("\n");
  const shown = lines
    .slice(0, mostMessageLines)
    .map((line) => (line.length > 1000 ? `${line.slice(0, 1000)}…` : line));
  if (lines.length > shown.length) shown.push(`… and ${lines.length - shown.length} more lines`);
  return { text: `\n\n${codeBlock(shown, "text")}`, rank: ranks.fault };
}

function listOf(names: readonly string[]): string {
  const more = names.length > mostListed ? ` and ${names.length - mostListed} more` : "";
  return names.slice(0, mostListed).map(code).join(", ") + more;
}

/** Pieces are kept or left out whole. Once one is, all of a higher rank are, so that none loses what it stands under. */
function fit(lead: string, pieces: readonly Piece[], room: number): string {
  const whole = lead + pieces.map(({ text }) => text).join("");
  if (whole.length <= room) return whole;
  const omitted = new Set<Piece>();
  let [left, lastRank] = [room - lead.length - reserve, Number.POSITIVE_INFINITY];
  for (const piece of pieces.toSorted((a, b) => a.rank - b.rank)) {
    if (piece.rank <= lastRank && piece.text.length <= left) {
      left -= piece.text.length;
    } else {
      omitted.add(piece);
      lastRank = Math.min(lastRank, piece.rank);
    }
  }
  const counts = [...groupBy([...omitted], ({ rank }) => nouns[rank] ?? "")].map(
    ([noun, { length }]) => `${length} ${noun}${length === 1 ? "" : "s"}`,
  );
  const kept = pieces.filter((piece) => !omitted.has(piece)).map(({ text }) => text);
  return `${lead}${kept.join("")}\n\n**This is more than a comment holds.** Left out: ${counts.join(", ")}. To see all, run \`towline diff APP --ref COMMIT\`.`;
}
