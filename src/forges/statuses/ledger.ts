import { z } from "zod";
import { GitCommit, isSameCommit } from "../../model/git-commit.ts";
import { StatusState } from "../forge.ts";

// Which commits of one lane have a status, and what each says. All of it is pure.

/** What a status says. It links to `deploy`, or else to its lane. */
export const Verdict = z.object({
  state: StatusState,
  description: z.string(),
  deploy: z.string().optional(),
});
export type Verdict = z.infer<typeof Verdict>;

/** Digests of what an app was made from and, once they are known, of its objects. A commit's id is in neither. */
const Mark = z.object({ inputs: z.string(), content: z.string().optional() });
export type Mark = z.infer<typeof Mark>;

/** One deploy at one set of commits. A deploy that waits can move on to later commits, and then has several. */
const Entry = z.object({
  deploy: z.string(),
  /** Empty until they are known. */
  commits: z.array(GitCommit),
  mark: Mark.optional(),
  /** Those of its commits that show its verdict. */
  shownOn: z.array(GitCommit),
  verdict: Verdict,
  endedAt: z.number().optional(),
  /** It will not be deployed itself. Its verdict is pending for as long as a later entry may bring the same change. */
  gaveWay: z.boolean().optional(),
  isRollback: z.boolean().optional(),
  /** The request for which the commits of a held deploy were last looked up. */
  foreseen: z.string().optional(),
});
export type Entry = z.infer<typeof Entry>;

export const Ledger = z.object({
  /** Oldest first. */
  entries: z.array(Entry),
  /** The last event that it has taken in, and whose reader gave it that. */
  seen: z.object({ queues: z.string(), number: z.number() }).optional(),
});
export type Ledger = z.infer<typeof Ledger>;

/** How a deploy was found to be. What it leaves out stays as it was. */
export interface Sighting
  extends Pick<Entry, "deploy" | "verdict" | "endedAt" | "gaveWay" | "isRollback" | "foreseen"> {
  commits?: GitCommit[] | undefined;
  mark?: Mark | undefined;
  isExplicit: boolean;
  /** It has changed the cluster, or waits to. */
  hasEffect: boolean;
}

/** So that a late word on a commit, such as a cancelled retry, is weighed against its earlier ones. */
const endedKept = 20;

export function noted(entries: readonly Entry[], sighting: Sighting): Entry[] {
  const { isExplicit: _, hasEffect: __, commits, mark, foreseen, ...news } = sighting;
  let all = [...entries];
  let own = all.findLast(({ deploy }) => deploy === sighting.deploy);
  if (!own || (commits && !isSameSet(commits, own.commits))) {
    const former = own;
    own = { ...news, commits: commits ?? [], shownOn: [], foreseen: former?.foreseen };
    all = [...all.map((entry) => (entry === former ? { ...entry, gaveWay: true } : entry)), own];
  }
  const at = all.indexOf(own);
  const entry = { ...own, ...news, mark: mark ?? own.mark, foreseen: foreseen ?? own.foreseen };
  const baseline = baselineIn(all.slice(0, at));
  if (entry.shownOn.length === 0 && isNews(entry, sighting, baseline))
    entry.shownOn = movedSince(baseline, entry);
  return all.with(at, entry);
}

/** What a later deploy is compared with. A rollback changes the cluster, but not what the source asks for. */
export function baselineIn(entries: readonly Entry[]): Entry | undefined {
  return entries.findLast(({ mark, isRollback }) => mark && !isRollback);
}

/** In a monorepo each push deploys every app, and only those that it has changed are to say so. */
function isNews(
  { mark, verdict: { state }, isRollback }: Entry,
  sighting: Sighting,
  baseline: Entry | undefined,
): boolean {
  if (isRollback) return true;
  if (!mark) return false;
  const hasDoneSomething = sighting.hasEffect || state === "failure";
  if (!baseline?.mark) return hasDoneSomething;
  if (!isSameMark(mark, baseline.mark)) return true;
  // The commit that made the change goes on to show how this deploy fares.
  if (baseline.gaveWay || baseline.verdict.state === "pending") return false;
  const isOutstanding = baseline.verdict.state !== "success";
  return sighting.isExplicit ? isOutstanding || hasDoneSomething : isOutstanding && state === "success";
}

/** Of several repositories, those that have moved. */
function movedSince(baseline: Entry | undefined, { commits, isRollback }: Entry): GitCommit[] {
  const moved = commits.filter((commit) => !baseline?.commits.some((known) => isSameCommit(known, commit)));
  return moved.length > 0 && !isRollback ? moved : commits;
}

/** Gives each entry that gave way the verdict that follows from those after it. */
export function settled(entries: readonly Entry[]): Entry[] {
  return entries.map((entry, at) => {
    if (!entry.gaveWay) return entry;
    const { verdict, endedAt = entry.endedAt } = fateOf(entry, entries.slice(at + 1));
    return { ...entry, verdict, endedAt, gaveWay: verdict.state === "pending" };
  });
}

function fateOf(entry: Entry, later: readonly Entry[]): Pick<Entry, "verdict" | "endedAt"> {
  const superseded = (by: Entry | undefined): Pick<Entry, "verdict"> => ({
    verdict: {
      state: "abandoned",
      description: `Superseded by ${successorOf(entry, by) ?? "a later deploy"}`,
    },
  });
  for (const next of later) {
    const { mark, verdict, endedAt, gaveWay, isRollback } = next;
    if (isRollback) continue;
    if (mark && entry.mark && !isSameMark(mark, entry.mark)) return superseded(next);
    if (gaveWay) continue;
    // Without the deploy's id, or each push to another app would set this status anew.
    if (verdict.state === "pending") return { verdict: { ...verdict, deploy: undefined } };
    if (!mark) continue;
    const within = successorOf(entry, next);
    return {
      endedAt,
      verdict: within
        ? { ...verdict, description: `${verdict.description} (as part of ${within})` }
        : verdict,
    };
  }
  return superseded(undefined);
}

function successorOf({ commits }: Entry, next: Entry | undefined): string | undefined {
  return next?.commits
    .find((commit) => !commits.some((own) => isSameCommit(own, commit)))
    ?.commit.slice(0, 7);
}

/** What a commit is to show: the work under way on it, or else its last outcome. Giving up is no outcome beside one. */
export function verdictOn(entries: readonly Entry[], commit: GitCommit): Verdict | undefined {
  const rank = ({ verdict: { state } }: Entry): number =>
    state === "pending" ? 2 : state === "abandoned" ? 0 : 1;
  return entries
    .filter(({ shownOn }) => shownOn.some((one) => isSameCommit(one, commit)))
    .sort((a, b) => rank(a) - rank(b) || (a.endedAt ?? 0) - (b.endedAt ?? 0))
    .at(-1)?.verdict;
}

export function changedVerdicts(before: readonly Entry[], after: readonly Entry[]): [GitCommit, Verdict][] {
  const commits = new Map(after.flatMap(({ shownOn }) => shownOn).map((one) => [JSON.stringify(one), one]));
  return [...commits.values()].flatMap((commit): [GitCommit, Verdict][] => {
    const verdict = verdictOn(after, commit);
    return verdict && !isSameVerdict(verdict, verdictOn(before, commit)) ? [[commit, verdict]] : [];
  });
}

export function isSameVerdict(a: Verdict, b: Verdict | undefined): boolean {
  return a.state === b?.state && a.description === b.description && a.deploy === b.deploy;
}

/** Drops the entries that can no longer matter. */
export function trimmed(entries: readonly Entry[]): Entry[] {
  const isShown = ({ shownOn }: Entry): boolean => shownOn.length > 0;
  const open = entries.filter(
    (entry) => entry.verdict.state === "pending" && (isShown(entry) || !entry.gaveWay),
  );
  const kept = new Set([
    ...open,
    ...open.map((entry) => baselineIn(entries.slice(0, entries.indexOf(entry)))),
    ...entries.filter(isShown).slice(-endedKept),
    baselineIn(entries),
  ]);
  return entries.filter((entry) => kept.has(entry));
}

function isSameMark(a: Mark, b: Mark): boolean {
  return a.inputs === b.inputs && (a.content ?? b.content) === (b.content ?? a.content);
}

function isSameSet(a: readonly GitCommit[], b: readonly GitCommit[]): boolean {
  return a.length === b.length && a.every((one) => b.some((other) => isSameCommit(one, other)));
}
