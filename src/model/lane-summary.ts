import { z } from "zod";
import { AppOrigin, AppStanding } from "./catalogue.ts";
import { Deploy, LaneStatus, PoolStatus } from "./deploy.ts";

export const DeploySummary = Deploy.pick({
  id: true,
  kind: true,
  state: true,
  trigger: true,
  createdAt: true,
  finishedAt: true,
  stage: true,
  waitingFor: true,
  hold: true,
  error: true,
  refused: true,
  rollout: true,
});
export type DeploySummary = z.infer<typeof DeploySummary>;

/** A lane in a few hundred bytes, however large its app. */
export const LaneSummary = LaneStatus.omit({ latest: true, overrides: true }).extend({
  cluster: z.string().optional(),
  /** The app's own, in the config. `url` is without a password, and for a directory its path. */
  source: z.object({ url: z.string(), ref: z.string().optional(), path: z.string() }).optional(),
  /** False for a lane that only has history, whose source the server does not know. */
  configured: z.boolean(),
  origin: AppOrigin.optional(),
  /** Absent while its definition is current. */
  standing: AppStanding.optional(),
  /** The newest deploy, with the start of its error. */
  latest: DeploySummary.optional(),
  /** While `latest` is a rollback that a failure called for: the deploy that failed. */
  undone: DeploySummary.optional(),
  /** Someone has taken it off the list of apps, until its next deploy. */
  dismissed: z.boolean().optional(),
  /** Of the applied deploy's commit. */
  subject: Deploy.shape.subject,
  /** With drift: no deploy has changed the cluster since the applied one, so a correction can restore that. */
  correctable: z.boolean().optional(),
  /** A deploy after the applied one that has begun to change the cluster, and has not succeeded. */
  partial: DeploySummary.pick({ id: true, kind: true, state: true })
    .extend({ images: z.array(z.string()) })
    .optional(),
  /** The distinct images of the applied deploy. */
  images: z.array(z.string()),
});
export type LaneSummary = z.infer<typeof LaneSummary>;

export const LaneSummaries = z.object({ lanes: z.array(LaneSummary) });

/** What the live feed sends. With `whole`, the lanes replace all earlier ones. */
export const LiveEvent = z.discriminatedUnion("type", [
  LaneSummaries.extend({ type: z.literal("lanes"), whole: z.boolean() }),
  z.object({ type: z.literal("pools"), pools: z.array(PoolStatus) }),
]);
export type LiveEvent = z.infer<typeof LiveEvent>;
