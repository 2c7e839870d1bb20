import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { LaneSummary } from "../../model/lane-summary.ts";
import { api, asApiError } from "../data/api.ts";
import { deployPath, navigate } from "../location.ts";
import { Action, Dialog } from "./dialog.tsx";

/** It only reads, so it needs no dialog. The finding arrives by the live feed. */
export function CheckDrift({ lane: { app, target } }: { lane: LaneSummary }): VNode {
  const [{ busy, refusal }, setState] = useState<{ busy?: boolean; refusal?: string }>({});
  const check = async (): Promise<void> => {
    setState({ busy: true });
    try {
      let deploy = await api.submit({ app, target, kind: "drift" });
      while (!deploy.finishedAt) deploy = await api.awaitEnd(deploy.id);
      setState({});
    } catch (error) {
      setState({ refusal: asApiError(error).message });
    }
  };
  return (
    <>
      {refusal && (
        <span class="bad" role="alert">
          {refusal}
        </span>
      )}
      <button type="button" class="quiet" aria-busy={busy} onClick={busy ? undefined : check}>
        {busy ? "Checking…" : "Check for drift"}
      </button>
    </>
  );
}

export function CorrectDrift({ lane: { app, target } }: { lane: LaneSummary }): VNode {
  const act = async (): Promise<void> =>
    navigate(deployPath((await api.submit({ app, target, kind: "correct" })).id));
  return (
    <Action
      label="Correct"
      dialog={(onClose) => (
        <Dialog title={`Correct ${app} at ${target}`} confirm="Correct" {...{ act, onClose }}>
          <p>
            This applies the last successful deploy's objects again. It takes nothing new from the source.
          </p>
        </Dialog>
      )}
    />
  );
}
