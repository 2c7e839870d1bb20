import type { VNode } from "preact";
import type { Deploy } from "../../model/deploy.ts";
import { defaultKind, kinds } from "../../model/kinds.ts";
import { Held, State } from "./marks.tsx";

type Head = Pick<Deploy, "kind" | "state" | "stage" | "error" | "refused" | "waitingFor" | "hold" | "reason">;

/** A deploy's state in a list, with its stage and, if it is not a plain deploy, its kind. */
export function Outcome({ deploy }: { deploy: Head }): VNode {
  if (deploy.refused) return <State state="cancelled">Refused</State>;
  const { kind, state, stage, error, hold } = deploy;
  if (hold?.on === "approval") return <Held>Needs approval</Held>;
  if (hold?.on === "freeze") return <Held>Frozen</Held>;
  if (hold?.on === "rollout") return <State state="queued">In a rollout</State>;
  const place = error?.stage ?? stage;
  const details = [kind !== defaultKind && kinds[kind].noun.toLowerCase(), place && `in ${place}`];
  return (
    <>
      <State state={state} /> <span class="muted">{details.filter(Boolean).join(" ")}</span>
    </>
  );
}

/** Why it failed or was cancelled, or what it waits for, in a line. */
export function Why({ deploy: { error, reason, waitingFor } }: { deploy: Head }): VNode | null {
  const text = error?.message ?? reason ?? (waitingFor && `Waiting for ${waitingFor}`);
  if (!text) return null;
  return (
    <p class="why" title={text}>
      {text}
    </p>
  );
}
