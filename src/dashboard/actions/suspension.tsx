import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Deploy } from "../../model/deploy.ts";
import type { LaneSummary } from "../../model/lane-summary.ts";
import type { Suspension } from "../../model/suspension.ts";
import { api } from "../data/api.ts";
import { Notice } from "../parts/notices.tsx";
import { type Closable, Dialog, ReasonField } from "./dialog.tsx";

interface Props extends Closable {
  lane: LaneSummary;
}

/** `known` is the lane's suspension if the dialog opened with it, and `sudden` if it has begun since. */
type Suspensions = Partial<Record<"known" | "sudden", Suspension | undefined>>;

export function useSuspension({ suspension }: LaneSummary): Suspensions {
  const [atFirst] = useState(suspension);
  return suspension?.at === atFirst?.at ? { known: suspension } : { sudden: suspension };
}

export function SuspensionNotice({ known, sudden }: Suspensions): VNode | null {
  if (sudden) {
    return (
      <Notice tone="bad" title={`${sudden.by} has just suspended this target`} urgent>
        {[sudden.reason, "Nothing was changed. To go on all the same, close this and begin again."]
          .filter(Boolean)
          .join("\n")}
      </Notice>
    );
  }
  if (!known) return null;
  return (
    <Notice tone="warn" title={`This ends the suspension by ${known.by}`}>
      {known.reason}
    </Notice>
  );
}

export function SuspendDialog({ lane: { app, target }, onClose }: Props): VNode {
  const [reason, setReason] = useState("");
  const act = (): Promise<Deploy> =>
    api.submit({ app, target, kind: "suspend", reason: reason || undefined });
  return (
    <Dialog title={`Suspend ${app} at ${target}`} confirm="Suspend" {...{ act, onClose }}>
      <p>Deploys and drift corrections are refused until it is resumed. What runs keeps running.</p>
      <ReasonField value={reason} onChange={setReason} placeholder="Shown to whoever is refused" />
    </Dialog>
  );
}

export function ResumeDialog({ lane, onClose }: Props): VNode {
  const { app, target } = lane;
  const { known, sudden } = useSuspension(lane);
  const act =
    known && ((): Promise<Deploy> => api.submit({ app, target, kind: "resume", suspendedAt: known.at }));
  return (
    <Dialog title={`Resume ${app} at ${target}`} confirm="Resume" {...{ act, onClose }}>
      <SuspensionNotice {...{ known, sudden }} />
      <p>Deploys are accepted again. This deploys nothing by itself, but the next push or poll does.</p>
    </Dialog>
  );
}
