import type { VNode } from "preact";
import type { LaneSummary } from "../../model/lane-summary.ts";
import { api, type Offers } from "../data/api.ts";
import { shortRevision } from "../format.ts";
import { navigate } from "../location.ts";
import { DeployDialog, PromoteDialog } from "./deploy-dialogs.tsx";
import { Action, type Closable, Dialog } from "./dialog.tsx";
import { DiffFirst } from "./diff-first.tsx";
import { usePreview } from "./preview.tsx";
import { DeployAction } from "./safeguards.tsx";
import { ResumeDialog, SuspendDialog } from "./suspension.tsx";

interface Props {
  lane: LaneSummary;
  /** All of the app's lanes. */
  siblings: LaneSummary[];
  offers: Offers;
}

export function LaneActions({ lane, siblings, offers }: Props): VNode {
  const { configured, suspension, dismissed, latest } = lane;
  const sources = siblings.filter(({ applied }) => applied && offers.promote.includes(applied.id));
  return (
    <div class="actions">
      <Action
        label="Dismiss"
        offered={!configured && !dismissed && !!latest?.finishedAt}
        dialog={(onClose) => <DismissDialog {...{ lane, onClose }} />}
      />
      {suspension ? (
        <Action key="resume" label="Resume" dialog={(onClose) => <ResumeDialog {...{ lane, onClose }} />} />
      ) : (
        <Action
          key="suspend"
          label="Suspend"
          dialog={(onClose) => <SuspendDialog {...{ lane, onClose }} />}
        />
      )}
      <RollBack lane={lane} offered={!!offers.undo} />
      <DeployAction
        lanes={[lane]}
        label="Promote"
        offered={configured && sources.length > 0}
        dialog={(onClose) => <PromoteDialog {...{ lane, sources, onClose }} />}
      />
      <DeployAction
        lanes={[lane]}
        label="Deploy"
        isPrimary
        offered={configured}
        dialog={(onClose) => <DeployDialog {...{ lane, onClose }} />}
      />
    </div>
  );
}

/** Without `to`, it restores the release before the last change. */
export function RollBack({ lane, to, offered }: { lane: LaneSummary; to?: string; offered: boolean }): VNode {
  return (
    <Action
      label={to ? "Restore" : "Roll back"}
      look={to ? "quiet" : undefined}
      offered={offered}
      dialog={(onClose) => <RollBackDialog {...{ lane, to, onClose }} />}
    />
  );
}

function RollBackDialog({
  lane: { app, target },
  to,
  onClose,
}: Closable & { lane: LaneSummary; to: string | undefined }): VNode {
  const comparison = usePreview({ app, target, kind: "rollback-diff", to });
  const [{ deploy }] = comparison;
  return (
    <DiffFirst
      title={`Roll back ${app} at ${target}`}
      confirm="Roll back"
      submit={(confirm) => api.submit({ app, target, kind: "rollback", confirm })}
      {...{ comparison, onClose }}
    >
      <p>
        {deploy && (
          <>
            This restores deploy <code>{deploy.basedOn}</code>
            {deploy.revision && `, at revision ${shortRevision(deploy.revision)}`}.{" "}
          </>
        )}
        A rollback suspends the target, so that the next push does not undo it.
      </p>
    </DiffFirst>
  );
}

function DismissDialog({ lane, onClose }: Closable & { lane: LaneSummary }): VNode {
  const { app, target } = lane;
  const act = (): Promise<void> => api.dismiss(lane).then(() => navigate("/"));
  return (
    <Dialog title={`Dismiss ${app} at ${target}`} confirm="Dismiss" {...{ act, onClose }}>
      <p>It is not in the server's config. This takes it off the list of apps until it is deployed again.</p>
      <p>
        Its history stays, and so do its objects in the cluster. <code>towline delete</code> removes those.
      </p>
    </Dialog>
  );
}
