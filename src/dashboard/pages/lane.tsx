import type { VNode } from "preact";
import type { DriftReport } from "../../model/deploy.ts";
import { LaneActions, RollBack } from "../actions/lane-actions.tsx";
import { type Live, laneKey } from "../data/live.ts";
import { count, objectName } from "../format.ts";
import { deployPath, useTitle } from "../location.ts";
import { History } from "../parts/history.tsx";
import { Ago, Facts, Revision, Tag } from "../parts/marks.tsx";
import { Empty, Loading, Notice } from "../parts/notices.tsx";
import { Outcome } from "../parts/outcome.tsx";

interface Props {
  app: string;
  target: string;
  live: Live;
  query: URLSearchParams;
  mayDeploy: boolean;
}

export function LanePage({ app, target, live, query, mayDeploy }: Props): VNode {
  useTitle(`${app} at ${target}`);
  if (!live.lanes) return <Loading />;
  const lane = live.lanes.get(laneKey({ app, target }));
  if (!lane) return <Empty title="There is no such app or target">Or this token is not for it.</Empty>;
  const { latest, applied, suspension, images, cluster, drift } = lane;
  const others = [...live.lanes.values()].filter((other) => other.app === app && other !== lane);
  return (
    <>
      <header class="heading">
        <h1>
          {app} <span class="muted">at {target}</span>
        </h1>
        {mayDeploy && <LaneActions lane={lane} others={others} />}
      </header>
      {latest?.error && (
        <Notice tone="bad" title={`The latest deploy failed in ${latest.error.stage}`}>
          {latest.error.message} <a href={deployPath(latest.id)}>See the deploy</a>
        </Notice>
      )}
      {suspension && (
        <Notice tone="warn" title={`Suspended by ${suspension.by}`}>
          <Ago time={suspension.at} />
          {suspension.reason && `: ${suspension.reason}`}
        </Notice>
      )}
      {drift && <Drift report={drift} />}
      <div class="card">
        <Facts
          facts={{
            "Latest deploy": latest ? <Outcome deploy={latest} /> : "None yet",
            Revision: applied?.revision && <Revision revision={applied.revision} />,
            Cluster: cluster,
            Drift: drift?.state === "clean" && (
              <>
                None, checked <Ago time={drift.checkedAt} />
              </>
            ),
            Images: images.length > 0 && images.map((image) => <code key={image}>{image}</code>),
          }}
        />
      </div>
      <h2>History</h2>
      <History
        filter={{ app, target, before: query.get("before") ?? undefined }}
        news={lane}
        aside={({ id, state, kind, revision }) =>
          id === applied?.id ? (
            <Tag tone="good">Applied</Tag>
          ) : (
            mayDeploy &&
            state === "succeeded" &&
            kind !== "delete" && <RollBack lane={lane} to={{ id, revision }} />
          )
        }
      />
    </>
  );
}

function Drift({ report }: { report: DriftReport }): VNode | null {
  if (report.state === "clean") return null;
  const lines = report.objects.map((object) => `${object.kind} ${objectName(object)} is ${object.change}`);
  if (report.count > lines.length) lines.push(`and ${report.count - lines.length} more`);
  const title =
    report.state === "failed" ? "The drift check failed" : `${count(report.count, "object")} drifted`;
  return (
    <Notice tone="warn" title={title}>
      Checked <Ago time={report.checkedAt} />
      {`:\n${report.error ?? lines.join("\n")}`}
    </Notice>
  );
}
