import type { VNode } from "preact";
import type { PoolStatus } from "../../model/deploy.ts";
import type { PipelineStatistics, PoolActivity, PoolStatistics } from "../../model/statistics.ts";
import { poolTrouble } from "../data/conditions.ts";
import { count, duration } from "../format.ts";
import { Tag } from "../parts/marks.tsx";
import { type Measure, Plot } from "./plot.tsx";

const rounded = (value: number): string => value.toLocaleString([], { maximumSignificantDigits: 3 });
const faults = ({ failed, retried, crashed }: PoolActivity): number => failed + retried + crashed;

/** Each with the figure that heads its plot: the present one, or that of the whole period. */
function measures(pool: PoolStatus, { total, steps }: PoolStatistics, stepMs: number): [Measure, number][] {
  const perMinute = (attempts: number): number => (attempts * 60_000) / stepMs;
  const attempts = (activity: PoolActivity): number => perMinute(activity.succeeded + faults(activity));
  return [
    [{ name: "Queued", of: (step) => step.queued, show: (jobs) => jobs.toLocaleString() }, pool.queued],
    [
      { name: "Oldest wait", of: (step) => step.oldestMs, show: (ms) => (ms ? duration(ms) : "–") },
      pool.oldestMs,
    ],
    [
      {
        name: "Throughput",
        of: attempts,
        faults: (step) => perMinute(faults(step)),
        show: (rate) => `${rounded(rate)}/min`,
      },
      attempts(total) / steps.length,
    ],
    [
      { name: "Duration", of: (step) => step.meanMs, show: (ms) => (ms ? duration(ms) : "–") },
      total.meanMs ?? 0,
    ],
  ];
}

/** `pool` is from the live feed, which is fresher than the statistics. */
export function Pool({
  pool,
  statistics,
}: {
  pool: PoolStatus;
  statistics: PipelineStatistics;
}): VNode | null {
  const { stage, workers, active, waiting } = pool;
  const own = statistics.pools.find((other) => other.stage === stage);
  if (!own) return null;
  const trouble = poolTrouble(pool);
  const everyStep = statistics.pools.flatMap(({ steps }) => steps);
  const { failed, retried, crashed } = own.total;
  return (
    <li class={`card pool ${trouble ? `is-${trouble.tone}` : ""}`} aria-label={`${stage} pool`}>
      <header>
        <h2>{stage}</h2>
        {trouble ? <Tag tone={trouble.tone}>{trouble.name}</Tag> : <Tag tone="good">Keeping up</Tag>}
        <p>
          <b>{count(workers, "worker")}</b>
          <span class="muted">
            , {active} running, {waiting} waiting
          </span>
        </p>
      </header>
      {measures(pool, own, statistics.stepMs).map(([measure, headline]) => (
        <Plot
          key={measure.name}
          measure={measure}
          steps={own.steps}
          top={Math.max(...everyStep.map((step) => measure.of(step) ?? 0))}
          headline={measure.show(headline)}
        />
      ))}
      <small class="axis muted" aria-hidden="true">
        <span>{duration(own.steps.length * statistics.stepMs)} ago</span>
        <span>now</span>
      </small>
      <footer class="muted">
        <span class={failed ? "bad" : undefined}>{failed} failed</span>
        <span class={retried ? "warn" : undefined}>{retried} retried</span>
        <span class={crashed ? "bad" : undefined}>{crashed} crashed</span>
      </footer>
    </li>
  );
}
