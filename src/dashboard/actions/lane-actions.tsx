import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Deploy } from "../../model/deploy.ts";
import type { LaneSummary } from "../../model/lane-summary.ts";
import { api } from "../data/api.ts";
import { shortRevision } from "../format.ts";
import { deployPath, navigate } from "../location.ts";
import { DeployDialog, PromoteDialog } from "./deploy-dialogs.tsx";
import { Action, type Closable, Dialog } from "./dialog.tsx";

/** `others` are the app's other lanes. */
export function LaneActions({ lane, others }: { lane: LaneSummary; others: LaneSummary[] }): VNode {
  const sources = others.filter(({ applied }) => applied);
  return (
    <div class="actions">
      {lane.suspension ? (
        <Action key="resume" label="Resume" dialog={(onClose) => <ResumeDialog {...{ lane, onClose }} />} />
      ) : (
        <Action
          key="suspend"
          label="Suspend"
          dialog={(onClose) => <SuspendDialog {...{ lane, onClose }} />}
        />
      )}
      {lane.applied && <RollBack lane={lane} />}
      {lane.configured && sources.length > 0 && (
        <Action label="Promote" dialog={(onClose) => <PromoteDialog {...{ lane, sources, onClose }} />} />
      )}
      {lane.configured && (
        <Action label="Deploy" look="primary" dialog={(onClose) => <DeployDialog {...{ lane, onClose }} />} />
      )}
    </div>
  );
}

export function RollBack({ lane, to }: { lane: LaneSummary; to?: Pick<Deploy, "id" | "revision"> }): VNode {
  const { app, target } = lane;
  const act = async (): Promise<void> =>
    navigate(deployPath((await api.submit({ app, target, kind: "rollback", to: to?.id })).id));
  const revision = to?.revision ? `, at revision ${shortRevision(to.revision)}` : "";
  return (
    <Action
      label={to ? "Restore" : "Roll back"}
      look={to && "quiet"}
      dialog={(onClose) => (
        <Dialog title={`Roll back ${app} at ${target}`} confirm="Roll back" {...{ act, onClose }}>
          <p>
            This applies the objects of{" "}
            {to
              ? `deploy ${to.id}${revision}`
              : "the last release that differs from the current one, unless it has just been rolled back"}
            .
          </p>
          <p>It also suspends the target, so that the next push does not undo the rollback.</p>
        </Dialog>
      )}
    />
  );
}

function SuspendDialog({ lane: { app, target }, onClose }: Closable & { lane: LaneSummary }): VNode {
  const [reason, setReason] = useState("");
  const act = (): Promise<Deploy> =>
    api.submit({ app, target, kind: "suspend", reason: reason || undefined });
  return (
    <Dialog title={`Suspend ${app} at ${target}`} confirm="Suspend" {...{ act, onClose }}>
      <p>Deploys and drift corrections are refused until it is resumed. What runs keeps running.</p>
      <label class="field">
        Reason
        <input
          value={reason}
          maxLength={500}
          placeholder="Shown to whoever is refused"
          onInput={({ currentTarget }) => setReason(currentTarget.value)}
        />
      </label>
    </Dialog>
  );
}

function ResumeDialog({ lane: { app, target }, onClose }: Closable & { lane: LaneSummary }): VNode {
  const act = (): Promise<Deploy> => api.submit({ app, target, kind: "resume" });
  return (
    <Dialog title={`Resume ${app} at ${target}`} confirm="Resume" {...{ act, onClose }}>
      <p>Deploys are accepted again. This deploys nothing by itself, but the next push or poll does.</p>
    </Dialog>
  );
}
