import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Decision } from "../../model/approval.ts";
import type { Deploy } from "../../model/deploy.ts";
import { api } from "../data/api.ts";
import { changeCounts, count } from "../format.ts";
import { Revision } from "../parts/marks.tsx";
import { Notice } from "../parts/notices.tsx";
import { Action, type Closable, Dialog, ReasonField } from "./dialog.tsx";

interface Props {
  deploy: Deploy;
  /** Names the diff that is in view. Absent while there is none, or the caller's answer would not count. */
  shown: string | undefined;
}

export function Answers({ deploy, shown }: Props): VNode {
  return (
    <div class="actions">
      {(["reject", "approve"] as const).map((decision) => (
        <Action
          key={decision}
          label={verbs[decision]}
          look={decision === "approve" ? "primary" : undefined}
          offered={shown !== undefined}
          dialog={(onClose) => <AnswerDialog {...{ deploy, shown, decision, onClose }} />}
        />
      ))}
    </div>
  );
}

const verbs: Record<Decision, string> = { approve: "Approve", reject: "Reject" };

function AnswerDialog({
  deploy,
  shown,
  decision,
  onClose,
}: Props & Closable & { decision: Decision }): VNode {
  const { id, app, target, planned, rollout, approvalRules } = deploy;
  const [reason, setReason] = useState("");
  const [read] = useState(shown);
  const [isSent, setSent] = useState(false);
  const isOutdated = shown !== read && !isSent;
  const isRejection = decision === "reject";
  const act = (): Promise<Deploy> => {
    setSent(true);
    return api.answer(id, decision, reason.trim() || undefined).finally(() => setSent(false));
  };
  const hooks = planned?.hooks.length ? `, and ${count(planned.hooks.length, "hook")} to run` : "";
  return (
    <Dialog
      title={`${verbs[decision]} ${app} at ${target}`}
      confirm={verbs[decision]}
      act={isOutdated || (isRejection && !reason.trim()) ? undefined : act}
      onClose={onClose}
    >
      {isOutdated && (
        <Notice tone="bad" title="This has changed since you read it" urgent>
          Close this and look again.
        </Notice>
      )}
      <p class="verdict">
        <Revision {...deploy} />{" "}
        <span>{planned && `${changeCounts(planned) || "No object changed"}${hooks}.`}</span>
      </p>
      {rollout && approvalRules?.some(({ ofStep }) => ofStep) && (
        <p>A step is answered once for all of its targets, whose diffs may differ from this one.</p>
      )}
      {isRejection && (
        <p>
          {rollout && "Its rollout halts. "}These changes are not offered again unless someone asks for them.
        </p>
      )}
      <ReasonField
        value={reason}
        onChange={setReason}
        placeholder={isRejection ? "Needed, and shown to whoever asked" : "Optional"}
      />
    </Dialog>
  );
}
