import type { VNode } from "preact";
import type { Deploy } from "../../model/deploy.ts";
import { kinds } from "../../model/kinds.ts";
import { DeployActions } from "../actions/deploy-actions.tsx";
import { api } from "../data/api.ts";
import { type Live, laneKey } from "../data/live.ts";
import { useLoad } from "../data/load.ts";
import { useProgress } from "../data/progress.ts";
import { askedBy, changeCounts, shortRevision } from "../format.ts";
import { deployPath, lanePath, useTitle } from "../location.ts";
import { Diffs } from "../parts/diffs.tsx";
import { Ago, Facts, Revision, State, Took } from "../parts/marks.tsx";
import { Empty, Loading, Notice } from "../parts/notices.tsx";
import { Outcome } from "../parts/outcome.tsx";
import { Hooks, Images, Objects } from "./deploy-tables.tsx";
import { Log } from "./log.tsx";
import { Timeline } from "./timeline.tsx";

interface Props {
  id: string;
  live: Live;
  query: URLSearchParams;
  mayDeploy: boolean;
}

export function DeployPage({ id, live, query, mayDeploy }: Props): VNode {
  const { deploy, log, error } = useProgress(id);
  useTitle(deploy ? `${deploy.app} at ${deploy.target}: ${deploy.state}` : "Deploy");
  if (!deploy && error?.status === 404) return <Empty title="There is no such deploy">{error.message}</Empty>;
  if (!deploy) return <Loading error={error} />;
  const { app, target, kind, state, revision, basedOn, objects, hooks, images } = deploy;
  const lane = live.lanes?.get(laneKey(deploy));
  return (
    <>
      <header class="heading">
        <h1>
          <span class="muted">{kinds[kind].noun} of</span>{" "}
          <a href={lanePath(deploy)}>{`${app} at ${target}`}</a>
        </h1>
        {deploy.refused ? <Outcome deploy={deploy} /> : <State state={state} />}
        {mayDeploy && <DeployActions deploy={deploy} lane={lane} />}
      </header>
      <News deploy={deploy} previewed={query.get("previewed")} />
      <div class="card">
        <Timeline deploy={deploy} />
        <Facts
          facts={{
            Id: <code>{id}</code>,
            Revision: revision && <Revision {...deploy} />,
            Ref: deploy.ref && <code>{deploy.ref}</code>,
            Cluster: deploy.cluster,
            By: askedBy(deploy),
            Requested: <Ago time={deploy.createdAt} />,
            [deploy.finishedAt ? "Took" : "So far"]: <Took {...deploy} />,
            "Based on": basedOn && <DeployLink id={basedOn} />,
          }}
        />
      </div>
      {objects.length > 0 && <Objects deploy={deploy} />}
      {hooks.length > 0 && <Hooks hooks={hooks} />}
      {objects.length > 0 && <Changes deploy={deploy} />}
      {images.length > 0 && <Images images={images} />}
      <Log lines={log} />
    </>
  );
}

function DeployLink({ id }: { id: string }): VNode {
  return (
    <a href={deployPath(id)}>
      <code>{id}</code>
    </a>
  );
}

/** `previewed` is the revision whose diff was shown before this deploy was asked for. */
function News({ deploy, previewed }: { deploy: Deploy; previewed: string | null }): VNode {
  const { error, refused, waitingFor, supersededBy, warnings, revision } = deploy;
  return (
    <>
      {error && (
        <Notice
          tone={refused ? "warn" : "bad"}
          title={refused ? "Refused" : `Failed in ${error.stage}`}
          urgent
        >
          <samp>{error.message}</samp>
        </Notice>
      )}
      {waitingFor && (
        <Notice tone="busy" title="Waiting for">
          {waitingFor}
        </Notice>
      )}
      {supersededBy && (
        <Notice tone="plain" title="Superseded">
          It gave way to <DeployLink id={supersededBy} />.
        </Notice>
      )}
      {previewed && revision && previewed !== revision && (
        <Notice tone="warn" title="The source moved on after the diff">
          The diff was of {shortRevision(previewed)}, and this deploy took {shortRevision(revision)}.
        </Notice>
      )}
      {warnings.length > 0 && (
        <Notice tone="warn" title={warnings.length > 1 ? "Warnings" : "Warning"}>
          {warnings.join("\n")}
        </Notice>
      )}
    </>
  );
}

function Changes({ deploy }: { deploy: Deploy }): VNode | null {
  const news = `${deploy.state} ${changeCounts(deploy)}`;
  const { data, error } = useLoad(deploy.id, () => api.diffs(deploy.id), news);
  if (data?.length === 0) return null;
  return (
    <section aria-label="Diff">
      <h2>Diff</h2>
      {data ? <Diffs diffs={data} /> : <Loading error={error} />}
    </section>
  );
}
