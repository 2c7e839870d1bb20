import type { VNode } from "preact";
import type { DriftReport, ObjectOutcome } from "../../model/deploy.ts";
import type { LaneSummary } from "../../model/lane-summary.ts";
import { CheckDrift } from "../actions/drift-actions.tsx";
import { api } from "../data/api.ts";
import { useLoad } from "../data/load.ts";
import { objectName } from "../format.ts";
import { Ago } from "../parts/marks.tsx";
import { Loading } from "../parts/notices.tsx";

const mostOfAKind = 24;

interface Props {
  lane: LaneSummary;
  /** The id of the applied deploy. */
  applied: string;
  mayDeploy: boolean;
}

/** What a lane has in its cluster, by kind. */
export function Contents({ lane, applied, mayDeploy }: Props): VNode {
  const { data, error } = useLoad(applied, () => api.deploy(applied));
  const { drift } = lane;
  return (
    <section aria-label="Objects">
      <header>
        <h2>Objects</h2>
        {drift && drift.state !== "failed" && (
          <span class="muted">
            {drift.state === "clean" ? "no drift, checked" : "checked"} <Ago time={drift.checkedAt} />
          </span>
        )}
        {mayDeploy && <CheckDrift lane={lane} />}
      </header>
      {data ? <Kinds objects={data.objects} drift={drift} /> : <Loading error={error} />}
    </section>
  );
}

function Kinds({ objects, drift }: { objects: ObjectOutcome[]; drift: DriftReport | undefined }): VNode {
  const key = (object: DriftReport["objects"][number] | ObjectOutcome): string =>
    `${object.kind} ${objectName(object)}`;
  const changes = new Map(drift?.objects.map((object) => [key(object), object.change]));
  const owned = objects
    .filter(({ action }) => action !== "pruned")
    .map((object) => ({ ...object, change: changes.get(key(object)) }))
    .sort((a, b) => Number(!a.change) - Number(!b.change));
  const kinds = [...new Set(owned.map(({ kind }) => kind))].sort();
  return (
    <dl class="card contents">
      {kinds.map((kind) => {
        const ofKind = owned.filter((object) => object.kind === kind);
        return (
          <div key={kind}>
            <dt>{kind}</dt>
            {ofKind.slice(0, mostOfAKind).map((object) => (
              <dd key={key(object)} class={object.change && "warn"} title={objectName(object)}>
                {object.name}
                {object.change && `, ${object.change}`}
              </dd>
            ))}
            {ofKind.length > mostOfAKind && <dd class="muted">{ofKind.length - mostOfAKind} more</dd>}
          </div>
        );
      })}
    </dl>
  );
}
