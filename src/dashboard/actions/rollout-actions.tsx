import type { VNode } from "preact";
import type { Rollout } from "../../model/rollout.ts";
import { api, type RolloutOffers } from "../data/api.ts";
import { shortRevision } from "../format.ts";
import { Action, Dialog } from "./dialog.tsx";

export function RolloutActions({
  rollout,
  offers,
}: {
  rollout: Rollout;
  offers: RolloutOffers | undefined;
}): VNode {
  const { id, state, revision } = rollout;
  return (
    <div class="actions">
      <Action
        label="Cancel"
        offered={state === "running" && !!offers?.cancel}
        dialog={(onClose) => (
          <Dialog
            title="Cancel this rollout"
            confirm="Cancel rollout"
            act={() => api.cancelRollout(id)}
            onClose={onClose}
          >
            <p>
              Its deploys stop, even those that are writing. The targets that it has reached keep what they
              have.
            </p>
          </Dialog>
        )}
      />
      <Action
        label="Retry"
        look="primary"
        offered={state !== "running" && !!offers?.retry}
        dialog={(onClose) => (
          <Dialog
            title="Retry this rollout"
            confirm="Retry"
            act={() => api.retryRollout(id)}
            onClose={onClose}
          >
            <p>
              It goes on from the first step that lacks its release or has not passed,{" "}
              {revision
                ? `at revision ${shortRevision(revision)} and with the same images. To take a fix from the source, deploy instead.`
                : "with what the source has now unless its first deploy had found a revision. No diff is shown first."}
            </p>
          </Dialog>
        )}
      />
    </div>
  );
}
