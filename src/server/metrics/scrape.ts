import { setTimeout as sleep } from "node:timers/promises";
import { AggregatorRegistry } from "prom-client";
import type { Pipeline } from "../../pipeline/pipeline.ts";
import { processFamilies, sharedFamilies } from "./families.ts";

/** Under Prometheus's default of 10 s, so that a silent Redis is reported as such and not as a dead process. */
const patienceMs = 4000;

/** The metrics in Prometheus's text format. */
export async function scrape(pipeline: Pipeline): Promise<{ type: string; text: string }> {
  const totals = await Promise.race([
    pipeline.statistics.totals().catch(() => undefined),
    sleep(patienceMs, undefined, { ref: false }),
  ]);
  const families = [...(totals ? sharedFamilies(totals) : []), ...processFamilies(totals !== undefined)];
  // The only way into a registry for values that were counted elsewhere: a Histogram cannot be set.
  const registry = AggregatorRegistry.aggregate([
    families.map((family) => ({ ...family, aggregator: "first" })),
  ]);
  return { type: registry.contentType, text: await registry.metrics() };
}
