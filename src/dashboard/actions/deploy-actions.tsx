import type { VNode } from "preact";
import type { Deploy } from "../../model/deploy.ts";
import { fetches, kinds } from "../../model/kinds.ts";
import type { LaneSummary } from "../../model/lane-summary.ts";
import { api } from "../data/api.ts";
import { useOffers } from "../data/offers.ts";
import { shortRevision } from "../format.ts";
import { deployPath, navigate } from "../location.ts";
import { RetryAnewDialog } from "./deploy-dialogs.tsx";
import { Action, type Closable, Dialog } from "./dialog.tsx";
import { RollBack } from "./lane-actions.tsx";

export function DeployActions({ deploy, lane }: { deploy: Deploy; lane: LaneSummary | undefined }): VNode {
  const { id, state, finishedAt } = deploy;
  const offers = useOffers(lane, true, state);
  return (
    <div class="actions">
      {!finishedAt && (
        <Action
          key="cancel"
          label="Cancel"
          dialog={(onClose) => (
            <Dialog
              title="Cancel this deploy"
              confirm="Cancel deploy"
              act={() => api.cancel(id)}
              onClose={onClose}
            >
              <p>What it has applied stays in the cluster, and nothing more is pruned.</p>
              {deploy.rollout && <p>Its rollout goes no further than this deploy's step.</p>}
            </Dialog>
          )}
        />
      )}
      {lane && <RollBack lane={lane} offered={!!finishedAt && state !== "succeeded" && offers.undo === id} />}
      {lane && (
        <Action
          key="retry"
          label="Retry"
          look="primary"
          offered={offers.retry === id}
          dialog={(onClose) =>
            lane.configured && isPlainAndUnpinned(deploy) ? (
              <RetryAnewDialog {...{ lane, deploy, onClose }} />
            ) : (
              <RetryDialog {...{ deploy, onClose }} />
            )
          }
        />
      )}
    </div>
  );
}

/** It has no revision, and asked for nothing that the dashboard cannot ask for. */
function isPlainAndUnpinned({ kind, revision, basedOn, ownSpec, options = [] }: Deploy): boolean {
  const isPlain = options.every((name) => ["ref", "updateImages", "resume"].includes(name));
  return fetches(kinds[kind]) && kinds[kind].writes && !revision && !basedOn && !ownSpec && isPlain;
}

function RetryDialog({ deploy, onClose }: Closable & { deploy: Deploy }): VNode {
  const act = async (): Promise<void> => navigate(deployPath((await api.retry(deploy.id)).id));
  return (
    <Dialog title="Retry this deploy" confirm="Retry" {...{ act, onClose }}>
      <p>{whatRetryTakes(deploy)}</p>
    </Dialog>
  );
}

function whatRetryTakes({ kind, revision, basedOn, stages, options }: Deploy): string {
  if (!fetches(kinds[kind])) return "The same request runs again.";
  if (!revision) {
    const unless = basedOn ? `, unless deploy ${basedOn} has given it one` : "";
    return `It ended before it had a revision, so the same request takes what the source has now${unless}. No diff is shown first.`;
  }
  const hasImages = stages.resolve?.finishedAt || stages.apply?.startedAt || options?.includes("confirm");
  const images = hasImages ? "with the same images" : "and may choose other images";
  return `The same request runs again at revision ${shortRevision(revision)}, ${images}. To take a fix from the source, deploy instead.`;
}
