import type { VNode } from "preact";
import { groupBy } from "../../model/group-by.ts";
import type { LaneSummary } from "../../model/lane-summary.ts";
import { ApiError, api } from "../data/api.ts";
import { count, someOf } from "../format.ts";
import { navigate, rolloutPath, withQuery } from "../location.ts";
import { Notice } from "../parts/notices.tsx";
import { useSourceFields } from "./deploy-dialogs.tsx";
import { type Closable, Dialog } from "./dialog.tsx";
import { PreviewView, usePreview } from "./preview.tsx";
import { DeployAction, useSafeguards } from "./safeguards.tsx";

/** `lanes` are one app's, in the order of its rollout. */
export function DeployToAll({ lanes }: { lanes: LaneSummary[] }): VNode | null {
  const [first] = lanes;
  if (first?.step === undefined) return null;
  return (
    <div class="actions">
      <DeployAction
        label="Deploy to all targets"
        lanes={lanes}
        isPrimary
        dialog={(onClose) => <RolloutDialog {...{ first, lanes, onClose }} />}
      />
    </div>
  );
}

function RolloutDialog({
  first,
  lanes,
  onClose,
}: Closable & { first: LaneSummary; lanes: LaneSummary[] }): VNode {
  const { app, target } = first;
  const [options, fields] = useSourceFields(first);
  const [preview, recheck] = usePreview({ app, target, kind: "diff", ...options });
  const { passes, isOverridden, override, notices } = useSafeguards(lanes, preview);
  const suspended = lanes.filter(({ suspension }) => suspension);
  const act = async (): Promise<void> => {
    await recheck();
    const deploys = await api.submitAll({ app, target: targetsOf(lanes), override, ...options });
    const [{ refused } = {}] = deploys;
    if (refused && deploys.every((deploy) => deploy.refused)) throw new ApiError(409, refused.reason);
    const rollout = deploys.find((deploy) => deploy.rollout)?.rollout;
    navigate(rollout ? rolloutPath(rollout) : withQuery("/deploys", { app }));
  };
  return (
    <Dialog
      title={`Deploy ${app} to ${count(lanes.length, "target")}`}
      confirm={isOverridden ? "Override and deploy" : "Start rollout"}
      act={passes && preview.diffs ? act : undefined}
      onClose={onClose}
      wide
    >
      <div class="fields">{fields}</div>
      {notices}
      {suspended.length > 0 && (
        <Notice tone="warn" title={`Suspended: ${someOf(targetsOf(suspended))}`}>
          A suspended target {isOverridden ? "refuses its deploy." : "holds its step until it is resumed."}
        </Notice>
      )}
      {isOverridden ? (
        <Notice tone="bad" title="An override makes no rollout">
          Every target is deployed at once, with no steps and no soak.
        </Notice>
      ) : (
        <ul class="plan" aria-label="Steps">
          {[...groupBy(lanes, ({ step }) => step)].map(([step, own]) => (
            <li key={step}>
              <span class="muted">{step ? `Step ${step}` : "At once"}</span> {someOf(targetsOf(own), 5)}
            </li>
          ))}
        </ul>
      )}
      <p class="muted">
        This is the diff at {target} alone. The deploy takes what the source has as it begins there.
      </p>
      <PreviewView preview={preview} />
    </Dialog>
  );
}

function targetsOf(lanes: readonly LaneSummary[]): string[] {
  return lanes.map(({ target }) => target);
}
