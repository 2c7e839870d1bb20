import { z } from "zod";
import { Values } from "./values.ts";

/** What `Chart.yaml` says. */
export const ChartVersion = z.object({ name: z.string(), version: z.string().optional() });
export type ChartVersion = z.infer<typeof ChartVersion>;

export const ChartSummary = ChartVersion.extend({
  /** Of the install's values files, and of all its other files. */
  digests: z.object({ values: z.string(), templates: z.string() }),
});
export type ChartSummary = z.infer<typeof ChartSummary>;

/** A `.Release.Revision`, and what it was given to. */
export const ChartRevision = z.object({
  number: z.number().int().positive(),
  /** For a chart that reads the number: `KEY:DIGEST` of its files and values, by a key that is kept in a Secret. */
  inputs: z.string().optional(),
});
export type ChartRevision = z.infer<typeof ChartRevision>;

/** What an inventory says of one Helm install. */
export const ChartRecord = z.looseObject({
  /** What the cluster was last given. */
  running: ChartRevision,
  /** After a rollback: the highest that it was ever given. */
  highest: ChartRevision.optional(),
  /** What the last deploy that finished gave it. */
  released: ChartRevision.optional(),
  /** The lane's Secret has values for it, from the release that it took over. */
  reusesValues: z.boolean().optional(),
});
export type ChartRecord = z.infer<typeof ChartRecord>;

/** What a lane knows of its charts that only those who read Secrets may. */
export const ChartSecret = z.object({
  key: z.string().optional(),
  /** Reused values, by install. */
  values: z.record(z.string(), Values),
});
export type ChartSecret = z.infer<typeof ChartSecret>;
