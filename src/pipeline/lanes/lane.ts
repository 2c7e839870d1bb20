import { z } from "zod";
import { Decision } from "../../model/approval.ts";
import { isFinal } from "../../model/deploy.ts";
import { DriftReport } from "../../model/drift.ts";
import type { Freeze } from "../../model/freeze.ts";
import { ImageOverride } from "../../model/images.ts";
import { Suspension } from "../../model/suspension.ts";
import { type DeployHead, json } from "./record.ts";

/** An unfinished deploy that has left the lane to others. It goes on at its `turn`, or first needs a `wake`. */
const Aside = z.object({ id: z.string(), awaits: z.enum(["turn", "wake"]) });
export type Aside = z.infer<typeof Aside>;

/** The last writer of the inventory that this Redis did not run, or has forgotten. */
const Outranked = z.object({
  deploy: z.string(),
  revision: z.string().optional(),
  deleted: z.boolean().optional(),
  /** When it was found, and the lane's applied deploy then. */
  at: z.number(),
  applied: z.string().optional(),
  /** The history has since got that deploy from the cluster, or one of its own has succeeded. */
  lifted: z.boolean().optional(),
});
export type Outranked = z.infer<typeof Outranked>;

/** One person's answer to a deploy that waited for approval. */
const Answer = z.object({
  /** The `approvalKey` of what was shown, or the id of a rollout's member that had yet to resolve. */
  subject: z.string(),
  decision: Decision,
  by: z.string(),
  at: z.number(),
  reason: z.string().optional(),
  /** Only those that a rule named. */
  groups: z.array(z.string()),
  isDeployer: z.boolean(),
  /** It came through another deploy of the step, and so counts for the step's rule alone. */
  forStep: z.boolean().optional(),
});
export type Answer = z.infer<typeof Answer>;

/** The last deploy to begin writing, other than a correction. */
const Given = z.object({
  deploy: z.string(),
  content: z.string().optional(),
  /** For a rollback: the content that it turned away from. */
  undoes: z.string().optional(),
});

/** The hash `lane:APP/TARGET`. */
export const LaneRecord = z.object({
  cluster: z.string().optional(),
  /** The one deploy that may run. */
  active: z.string().optional(),
  /** Oldest first. */
  aside: json(z.array(Aside)).default([]),
  latest: z.string().optional(),
  /** The last deploy that succeeded, unless that was a `delete`, and three of its fields. */
  applied: z.string().optional(),
  revision: z.string().optional(),
  resolvedAt: z.coerce.number().optional(),
  overrides: json(z.array(ImageOverride)).default([]),
  /** What a rollback would restore. Only the first release of format 1 reads it, when it trims the history. */
  previous: z.string().optional(),
  /** The newest revision that began to be written, however that ended, and its `resolvedAt`. */
  attempted: z.string().optional(),
  attemptedAt: z.coerce.number().optional(),
  /** When an urgent deploy last came to wait for this lane, as its dependency. */
  awaitedAt: z.coerce.number().optional(),
  suspension: json(Suspension).optional(),
  /** The `at` of the last suspension that was learnt from the inventory. */
  adoptedSuspension: z.string().optional(),
  /** A digest of the last failure since the last success, by which a repeat of it is known. */
  failure: z.string().optional(),
  /** Content that was rolled back after it failed. */
  rejected: z.string().optional(),
  /** The deploy that had it. */
  rejectedWith: z.string().optional(),
  /** The deploy that was `latest` when someone took the lane off the list of apps. */
  dismissed: z.string().optional(),
  /** Its first deploy in this Redis. */
  lineage: z.string().optional(),
  /** The inventory's writer, as last seen. */
  writer: z.string().optional(),
  outranked: json(Outranked).optional(),
  drift: json(DriftReport).optional(),
  given: json(Given).optional(),
  /** The member of a rollout that stopped short of the lane. The history keeps it for a retry, until the lane is changed. */
  spared: z.string().optional(),
  /** Oldest first. */
  answers: json(z.array(Answer)).default([]),
  /** The `approvalKey` that the approvers were last told of, while that still waits. */
  asked: z.string().optional(),
});
export type LaneRecord = z.infer<typeof LaneRecord>;

/** A lane at one instant: what gates, transitions, triggers and views all decide on. */
export interface Lane extends LaneRecord {
  name: string;
  /** That instant, by the pipeline's clock. */
  now: number;
  /** The deploys that have not yet begun, in order. */
  queue: readonly string[];
  /** By id: the active deploy, those aside, the first of the queue and the latest. With `hasHistory`, all. */
  deploys: ReadonlyMap<string, DeployHead>;
  hasHistory: boolean;
  /** All that are in force or to come, for any lane. */
  freezes: readonly Freeze[];
}

/** An app's name holds no slash, so this is one-to-one. */
export function laneName({ app, target }: { app: string; target: string }): string {
  return `${app}/${target}`;
}

export function splitLaneName(name: string): { app: string; target: string } {
  const slash = name.indexOf("/");
  return { app: name.slice(0, slash), target: name.slice(slash + 1) };
}

/** The deploy of another install that has written since the lane's applied one. The next success here ends that. */
export function outrankedBy({ outranked, applied }: LaneRecord): Outranked | undefined {
  return outranked?.applied === applied && !outranked?.lifted ? outranked : undefined;
}

export function headOf({ deploys }: Lane, id: string | undefined): DeployHead | undefined {
  return id === undefined ? undefined : deploys.get(id);
}

/** As far as it was read, newest first. */
export function historyOf({ deploys }: Lane): DeployHead[] {
  return [...deploys.values()]
    .filter(({ position }) => position !== undefined)
    .sort((a, b) => (isLater(a, b) ? -1 : 1));
}

export function isLater(a: DeployHead, b: DeployHead): boolean {
  return (a.position ?? 0) > (b.position ?? 0);
}

export function unfinishedIn(lane: Lane): DeployHead[] {
  return historyOf(lane).filter(({ state }) => !isFinal(state));
}

export function asideIn(lane: Lane): DeployHead[] {
  return lane.aside.flatMap(({ id }) => headOf(lane, id) ?? []);
}

/** The deploy that has begun to write and has not ended. There is at most one. */
export function writerOf(lane: Lane): DeployHead | undefined {
  return unfinishedIn(lane).find(({ admittedAt }) => admittedAt !== undefined);
}
