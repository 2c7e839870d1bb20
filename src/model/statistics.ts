import { z } from "zod";
import { PoolStatus } from "./deploy.ts";

export const Period = z.enum(["15m", "1h", "24h"]);
export type Period = z.infer<typeof Period>;

/** Each period is kept as this many equal steps. */
export const stepsPerPeriod = 60;
export const stepMs: Record<Period, number> = { "15m": 15_000, "1h": 60_000, "24h": 1_440_000 };

/** The upper bounds of the histogram of a stage's working time. */
export const durationBoundsMs = [
  10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000, 300_000,
];

/** How an attempt at a stage ended. A `retried` one had a transient error, and a `crashed` one lost its worker. */
export const AttemptResult = z.enum(["succeeded", "failed", "retried", "crashed"]);
export type AttemptResult = z.infer<typeof AttemptResult>;

/** How an attempt to send a notification ended. */
export const DeliveryResult = z.enum(["sent", "retried", "dropped"]);
export type DeliveryResult = z.infer<typeof DeliveryResult>;

export const PoolActivity = z.object({
  succeeded: z.number(),
  failed: z.number(),
  retried: z.number(),
  crashed: z.number(),
  meanMs: z.number().optional().describe("The mean working time of those that succeeded, if any did."),
});
export type PoolActivity = z.infer<typeof PoolActivity>;

export const PoolStep = PoolActivity.extend({
  time: z.string().describe("When the step began."),
  queued: z.number().optional().describe("The highest that a server saw. Absent if none looked."),
  oldestMs: z.number().optional().describe("The highest that a server saw. Absent if none looked."),
});
export type PoolStep = z.infer<typeof PoolStep>;

export const PoolStatistics = PoolStatus.extend({
  total: PoolActivity.describe("Over the whole period."),
  steps: z.array(PoolStep).describe("Oldest first. The last is still under way."),
});
export type PoolStatistics = z.infer<typeof PoolStatistics>;

export const CacheUse = z.object({ hits: z.number(), misses: z.number() });
export type CacheUse = z.infer<typeof CacheUse>;

export const HostKind = z.enum(["git", "registry", "cluster"]);

/** A host that all workers leave alone after a timeout or a 429. `git` also stands for chart repositories. */
export const PausedHost = z.object({
  kind: HostKind,
  name: z.string().optional().describe("Absent if the token may not know it."),
  until: z.string(),
});
export type PausedHost = z.infer<typeof PausedHost>;

/** The pipeline now, and over the last period. */
export const PipelineStatistics = z.object({
  period: Period,
  stepMs: z.number(),
  pools: z.array(PoolStatistics),
  caches: z.object({ tags: CacheUse, render: CacheUse }).describe("Over the whole period."),
  paused: z.array(PausedHost),
});
export type PipelineStatistics = z.infer<typeof PipelineStatistics>;
