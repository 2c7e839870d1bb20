import type { VNode } from "preact";
import type { Deploy } from "../../model/deploy.ts";
import type { LaneSummary } from "../../model/lane-summary.ts";
import { api } from "../data/api.ts";
import { deployPath, navigate } from "../location.ts";
import { Action, Dialog } from "./dialog.tsx";
import { RollBack } from "./lane-actions.tsx";

export function DeployActions({ deploy, lane }: { deploy: Deploy; lane: LaneSummary | undefined }): VNode {
  const { id, state, finishedAt } = deploy;
  const endedBadly = !!finishedAt && state !== "succeeded" && lane?.latest?.id === id;
  const retry = async (): Promise<void> => navigate(deployPath((await api.retry(id)).id));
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
            </Dialog>
          )}
        />
      )}
      {endedBadly && lane?.applied && <RollBack lane={lane} />}
      {endedBadly && (
        <Action
          key="retry"
          label="Retry"
          look="primary"
          dialog={(onClose) => (
            <Dialog title="Retry this deploy" confirm="Retry" act={retry} onClose={onClose}>
              <p>
                The same request runs again, at the same revision. To take a fix from the source, deploy
                instead.
              </p>
            </Dialog>
          )}
        />
      )}
    </div>
  );
}
