import { z } from "zod";
import { Deploy, HookOutcome, ObjectOutcome, Trigger } from "./deploy.ts";
import { DeployKind, kinds } from "./kinds.ts";

export const DeployId = z.string().regex(/^d-[0-9a-f]{12}$/);

/** At most as long as a line of a deploy's log. */
const Text = z.string().overwrite((text) => text.slice(0, 16_000));
const Time = z.int().min(1).max(Date.UTC(9999, 0));

/** A deploy that has ended, as its cluster tells of it to a Redis that never saw it. This is a stored format. */
export const PastDeploy = z.object({
  id: DeployId,
  kind: DeployKind.refine((kind) => kinds[kind].writes),
  trigger: Trigger.extend({ by: Text }),
  createdAt: Time,
  finishedAt: Time,
  /** Absent if it succeeded. */
  error: Text.optional(),
  basedOn: DeployId.optional(),
  ref: Text.optional(),
  ownSpec: z.boolean().optional(),
  /** Nothing vouches for its objects, so they may be written only in this namespace. */
  confinedTo: Text.optional(),
  revision: Text.optional(),
  subject: Text.optional(),
  revisions: z.record(Text, Text),
  charts: Deploy.shape.charts,
  objects: z.array(ObjectOutcome),
  hooks: z.array(HookOutcome),
});
export type PastDeploy = z.infer<typeof PastDeploy>;
