import { z } from "zod";

/** What `Chart.yaml` says. */
export const ChartVersion = z.object({ name: z.string(), version: z.string().optional() });
export type ChartVersion = z.infer<typeof ChartVersion>;

export const ChartSummary = ChartVersion.extend({
  /** Of the install's values files, and of all its other files. */
  digests: z.object({ values: z.string(), templates: z.string() }),
});
export type ChartSummary = z.infer<typeof ChartSummary>;
