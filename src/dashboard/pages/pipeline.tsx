import type { VNode } from "preact";
import type { CacheUse, PausedHost, Period, PipelineStatistics } from "../../model/statistics.ts";
import { api } from "../data/api.ts";
import { poolTrouble } from "../data/conditions.ts";
import type { Live } from "../data/live.ts";
import { useLoad, useNow } from "../data/load.ts";
import { clockTime, count } from "../format.ts";
import { useTitle } from "../location.ts";
import { Choices } from "../parts/choices.tsx";
import { Loading, Notice } from "../parts/notices.tsx";
import { Pool } from "./pool.tsx";

const periods: [Period, string][] = [
  ["15m", "15 minutes"],
  ["1h", "1 hour"],
  ["24h", "24 hours"],
];

export function PipelinePage({ live, query }: { live: Live; query: URLSearchParams }): VNode {
  useTitle("Pipeline");
  const period = periods.find(([name]) => name === query.get("period"))?.[0] ?? "15m";
  const { data, error } = useLoad(period, () => api.statistics(period), useNow(5000));
  return (
    <>
      <header class="heading">
        <h1>Pipeline</h1>
        <Choices label="Period" name="period" chosen={period} choices={periods} />
      </header>
      {data ? <Overview statistics={data} live={live} /> : <Loading error={error} />}
    </>
  );
}

function Overview({ statistics, live }: { statistics: PipelineStatistics; live: Live }): VNode {
  const pools = live.pools.length > 0 ? live.pools : statistics.pools;
  return (
    <>
      {pools.map((pool) => {
        const trouble = poolTrouble(pool);
        // A pool without workers or work says so on its card.
        if (!trouble || pool.queued + pool.active + pool.waiting === 0) return null;
        return (
          <Notice key={pool.stage} tone={trouble.tone} title={`${trouble.name}: ${pool.stage}`}>
            {trouble.advice}
          </Notice>
        );
      })}
      <ol class="flow">
        {pools.map((pool) => (
          <Pool key={pool.stage} pool={pool} statistics={statistics} />
        ))}
      </ol>
      <div class="panels">
        <Cache name="Render cache" use={statistics.caches.render} />
        <Cache name="Tag cache" use={statistics.caches.tags} />
        <Paused hosts={statistics.paused} />
      </div>
    </>
  );
}

function Cache({ name, use: { hits, misses } }: { name: string; use: CacheUse }): VNode {
  const total = hits + misses;
  return (
    <section class="card" aria-label={name}>
      <h2>{name}</h2>
      <p>
        {total > 0 && <b class="figure">{Math.round((100 * hits) / total)}% </b>}
        <span class="muted">
          {total > 0 ? `hits of ${count(total, "look-up")}` : "Not used in this period."}
        </span>
      </p>
    </section>
  );
}

function Paused({ hosts }: { hosts: PausedHost[] }): VNode {
  return (
    <section class={hosts.length > 0 ? "card is-warn" : "card"} aria-label="Paused hosts">
      <h2>Paused hosts</h2>
      {hosts.length === 0 && <p class="muted">None. A host is paused after a timeout or a 429.</p>}
      {hosts.map(({ kind, name, until }, at) => (
        <p key={at}>
          {name ? <code>{name}</code> : "Another app's"}{" "}
          <span class="muted">
            {kind}, until {clockTime(until)}
          </span>
        </p>
      ))}
    </section>
  );
}
