import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { hasRole } from "../../../model/grants.ts";
import { isOver, type Rollout } from "../../../model/rollout.ts";
import { RolloutActions } from "../../actions/rollout-actions.tsx";
import { api, type Caller } from "../../data/api.ts";
import { type Live, rolloutNews } from "../../data/live.ts";
import { useLoad, useNow } from "../../data/load.ts";
import { useClearance } from "../../data/standpoint.ts";
import { askedBy } from "../../format.ts";
import { appPath, rolloutPath, useTitle } from "../../location.ts";
import { FreezeNotices } from "../../parts/freezes.tsx";
import { ShortImage } from "../../parts/image.tsx";
import { Ago, Facts, Revision, Took } from "../../parts/marks.tsx";
import { Empty, Loading, Notice } from "../../parts/notices.tsx";
import { RolloutMark } from "./marks.tsx";
import { Steps } from "./steps.tsx";

/** Why a soak does not count can change with no event. */
export const rereadMs = 15_000;

export function RolloutPage({
  id,
  live,
  caller,
}: {
  id: string;
  live: Live;
  caller: Caller | undefined;
}): VNode {
  const app = useRef<string | undefined>(undefined);
  const news = `${useNow(rereadMs)} ${rolloutNews(live, app.current)}`;
  const { data, error } = useLoad(id, () => api.rollout(id), news);
  app.current = data?.app;
  useTitle(data ? `Rollout of ${data.app}: ${data.state}` : "Rollout");
  if (error?.status === 404) return <Empty title="There is no such rollout">{error.message}</Empty>;
  return data ? <Loaded rollout={data} {...{ live, caller }} /> : <Loading error={error} />;
}

function Loaded({
  rollout,
  live,
  caller,
}: {
  rollout: Rollout;
  live: Live;
  caller: Caller | undefined;
}): VNode {
  const { id, app, state, revision, images, reason, supersededBy } = rollout;
  const lanes = rollout.steps.flatMap(({ targets }) => targets.map(({ target }) => ({ app, target })));
  const mayDeploy = !!caller && lanes.every((lane) => hasRole(caller, "deployer", lane));
  const { freezes } = useClearance(lanes);
  const news = `${freezes.length} ${isOver(rollout) && rolloutNews(live, app)}`;
  const offers = useLoad(
    `${state} ${mayDeploy}`,
    async () => (mayDeploy ? api.rolloutOffers(id) : undefined),
    news,
  ).data;
  return (
    <>
      <header class="heading">
        <h1>
          <span class="muted">Rollout of</span> <a href={appPath(app)}>{app}</a>
        </h1>
        <RolloutMark rollout={rollout} />
        <RolloutActions {...{ rollout, offers }} />
      </header>
      <FreezeNotices lanes={lanes} />
      {reason && (
        <Notice
          tone={state === "halted" ? "bad" : "plain"}
          title={state === "halted" ? "Why it halted" : "Why it ended"}
          details={offers?.obstacle && <p class="obstacle">It cannot be retried now. {offers.obstacle}</p>}
        >
          {reason} {supersededBy && <a href={rolloutPath(supersededBy)}>See that rollout</a>}
        </Notice>
      )}
      <div class="card">
        <Facts
          facts={{
            Id: <code>{id}</code>,
            Revision: revision && <Revision {...rollout} />,
            Images:
              images.length > 0 &&
              images.map((image) => (
                <div key={image}>
                  <ShortImage image={image} />
                </div>
              )),
            By: askedBy(rollout),
            Requested: <Ago time={rollout.createdAt} />,
            [rollout.finishedAt ? "Took" : "So far"]: <Took {...rollout} />,
          }}
        />
        <Steps rollout={rollout} approvals={live.approvals} />
      </div>
    </>
  );
}
