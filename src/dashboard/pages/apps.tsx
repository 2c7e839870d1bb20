import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { PoolStatus } from "../../model/deploy.ts";
import type { Scope } from "../../model/grants.ts";
import { type LaneSummary, lastTried } from "../../model/lane-summary.ts";
import { DeployToAll } from "../actions/app-actions.tsx";
import { conditions, healthOf, poolTrouble } from "../data/conditions.ts";
import { knownImages } from "../data/images.ts";
import { type Live, laneKey } from "../data/live.ts";
import { useNow } from "../data/load.ts";
import { byStep, inOrder, orders } from "../data/order.ts";
import { capitalized, count } from "../format.ts";
import { useTitle } from "../location.ts";
import { Choices } from "../parts/choices.tsx";
import { FreezeNotices } from "../parts/freezes.tsx";
import { healthLooks } from "../parts/health.tsx";
import { Empty, Loading } from "../parts/notices.tsx";
import { namesOf, QuerySelect } from "../parts/query-select.tsx";
import { Search } from "../parts/search.tsx";
import { More, Table } from "../parts/table.tsx";
import { useRemembered } from "../place.ts";
import { CatalogueProblems } from "./catalogue.tsx";
import { LaneRow } from "./lane-row.tsx";
import { AppRollouts, Releases } from "./rollouts/of-app.tsx";

const pageSize = 50;

interface Props {
  live: Live;
  query: URLSearchParams;
  /** The one app to list. Its dismissed lanes are listed too. */
  app?: string | undefined;
  mayDeployTo(lane: Scope): boolean;
}

export function AppsPage({ live, query, app, mayDeployTo }: Props): VNode {
  useTitle(app ?? "Apps");
  const now = useNow(15_000);
  const order = query.get("sort") ?? "";
  const isListed = (lane: LaneSummary): boolean => (app ? lane.app === app : !lane.dismissed);
  const lanes = useMemo(
    () => live.lanes && inOrder([...live.lanes.values()].filter(isListed), order, now),
    [live.lanes, order, now, app],
  );
  if (app && lanes?.length === 0)
    return <Empty title="There is no such app">Or this token is not for it.</Empty>;
  const own = (app && lanes?.toSorted(byStep)) || [];
  const configured = own.filter((lane) => lane.configured);
  const hasRollout = own.some(({ step }) => step !== undefined);
  return (
    <>
      <header class="heading">
        <h1>{app ?? "Apps"}</h1>
        {hasRollout && configured.every(mayDeployTo) ? (
          <DeployToAll lanes={configured} />
        ) : (
          <Pools pools={live.pools} />
        )}
      </header>
      <FreezeNotices lanes={lanes ?? []} />
      {own.length > 1 && <Releases lanes={own} />}
      {app && hasRollout && <AppRollouts {...{ app, live }} />}
      {(own.length > 1 || hasRollout) && <h2>Targets</h2>}
      {!app && <CatalogueProblems />}
      {!lanes && !live.outage && <Loading />}
      {lanes?.length === 0 && (
        <Empty title="No apps yet">
          Add <code>apps</code> or <code>discover</code> to the server's config. If there are some, this token
          is not for them.
        </Empty>
      )}
      {lanes && lanes.length > 0 && <Lanes lanes={lanes} query={query} />}
    </>
  );
}

function hasWords(lane: LaneSummary, words: string[]): boolean {
  if (words.length === 0) return true;
  const { app, target, cluster, applied, subject } = lane;
  const images = knownImages(lane).map(({ image }) => image);
  const text = [app, target, cluster, applied?.revision, subject, ...images].join(" ").toLowerCase();
  return words.every((word) => text.includes(word));
}

/** Why health is unknown, if the same holds for all that was ever deployed, as it does without a watcher. */
function commonBlindness(lanes: LaneSummary[]): string | undefined {
  const [first, ...others] = lanes.filter(lastTried).map(healthOf);
  const isCommon = first?.state === "unknown" && others.every(({ message }) => message === first.message);
  return isCommon ? first.message : undefined;
}

function Lanes({ lanes, query }: { lanes: LaneSummary[]; query: URLSearchParams }): VNode {
  const [limit, setLimit] = useRemembered("lanes", pageSize);
  const [search = "", target = "", show = "", health = ""] = ["q", "target", "show", "health"].map(
    (key) => query.get(key) ?? "",
  );
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const found = lanes.filter(
    (lane) =>
      (!target || lane.target === target) &&
      (!health || healthOf(lane).state === health) &&
      hasWords(lane, words),
  );
  const told = commonBlindness(lanes);
  const condition = Object.entries(conditions).find(([name]) => name === show)?.[1];
  const shown = condition ? found.filter(condition.holds) : found;
  const listed = Object.entries(conditions).filter(
    ([key, { isRare, holds }]) => !isRare || key === show || lanes.some(holds),
  );
  const choice = (name: string, number: number | undefined, tone = ""): VNode => (
    <>
      <span>{name}</span> <b class={number ? tone : "muted"}>{number?.toLocaleString() ?? "?"}</b>
    </>
  );
  return (
    <>
      <Choices
        label="State"
        look="tiles"
        name="show"
        chosen={condition ? show : ""}
        choices={[
          ["", choice("All", found.length)],
          ...listed.map(([key, { name, tone, holds }]): [string, VNode] => [
            key,
            choice(name, told && key === "degraded" ? undefined : found.filter(holds).length, tone),
          ]),
        ]}
      />
      <div class="filters">
        <Search value={search} placeholder="Search apps, clusters, images and commits" />
        <QuerySelect
          label="Target"
          name="target"
          chosen={target}
          options={namesOf("All targets", [target, ...lanes.map((lane) => lane.target)])}
        />
        <QuerySelect
          label="Health"
          name="health"
          chosen={health}
          options={[
            ["", "Any health"],
            ...Object.keys(healthLooks).map((state): [string, string] => [state, capitalized(state)]),
          ]}
        />
        <QuerySelect
          label="Order"
          name="sort"
          chosen={query.get("sort") ?? ""}
          options={Object.entries(orders).map(([key, { name }]) => [key, name])}
        />
      </div>
      {told && <p class="blind muted">Health is unknown. {told}</p>}
      {shown.length === 0 ? (
        <Empty title="Nothing matches">
          <a href={location.pathname}>Clear the filters</a>
        </Empty>
      ) : (
        <Table
          name="lanes"
          headings={["App", "Target", "Health", "Latest deploy", "Last success", "Images", "When"]}
        >
          {shown.slice(0, limit).map((lane, at) => (
            <LaneRow
              key={laneKey(lane)}
              {...{ lane, words, told }}
              continues={shown[at - 1]?.app === lane.app}
            />
          ))}
        </Table>
      )}
      <More left={shown.length - limit} onClick={() => setLimit(limit + 5 * pageSize)} />
    </>
  );
}

function Pools({ pools }: { pools: PoolStatus[] }): VNode | null {
  if (pools.length === 0) return null;
  return (
    <a class="pool-strip" href="/pipeline" title="The pools">
      {pools.map((pool) => {
        const trouble = poolTrouble(pool);
        const jobs = pool.queued + pool.active;
        const load = jobs > 0 ? count(jobs, "job") : pool.waiting > 0 ? `${pool.waiting} waiting` : "idle";
        return (
          <span key={pool.stage} class={trouble?.tone ?? (jobs > 0 ? "busy" : "good")}>
            {pool.stage} <b>{trouble ? trouble.name.toLowerCase() : load}</b>
          </span>
        );
      })}
    </a>
  );
}
