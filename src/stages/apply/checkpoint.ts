import { z } from "zod";
import { HookOutcome, ObjectDiff, ObjectOutcome } from "../../model/deploy.ts";
import { HookRun, Step } from "./plan/plan.ts";

/** A plan, and how far it has come. */
export const Plan = z.object({
  /** The unfinished steps. */
  steps: z.array(Step),
  /** The hooks to run if one of them fails. */
  onFailure: z.array(HookRun),
  /** The hooks to delete then, however they ended themselves. */
  discardOnFailure: z.array(HookRun).optional(),
  /** Set once a step has failed: the remaining steps only clear up, and then the deploy fails with this. */
  failure: z.string().optional(),
  /** When the first of the steps began to wait. */
  waitingSince: z.number().optional(),
});
export type Plan = z.infer<typeof Plan>;

/** Where a lane's inventory is. */
export const Address = z.object({
  app: z.string(),
  target: z.string().optional(),
  namespace: z.string(),
  /** The namespaces that hold an inventory of the lane from before a move. */
  leaving: z.array(z.string()),
  /** The lane is taking over the inventory that the app had here as a target without a name. */
  wasUnnamed: z.boolean().optional(),
});
export type Address = z.infer<typeof Address>;

export const Checkpoint = z.object({
  /** Format 1 stores the plan under this name. */
  course: Plan,
  address: Address,
  progress: z.object({
    objects: z.array(ObjectOutcome),
    hooks: z.array(HookOutcome),
    diffs: z.array(ObjectDiff),
  }),
});
export type Checkpoint = z.infer<typeof Checkpoint>;

/** A step that has to be taken again later. */
export interface Unfinished {
  /** Completes "waiting for …". */
  reason: string;
  /** What is left of the step, if that is less than all of it. */
  rest?: Step;
  /** How long to go on, if not for the app's timeout. */
  patienceMs?: number | undefined;
  /** The error for when the time is up, given as `5m`. */
  giveUp(after: string): Error | Promise<Error>;
}
