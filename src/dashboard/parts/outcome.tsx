import type { VNode } from "preact";
import type { Deploy } from "../../model/deploy.ts";
import { defaultKind, kinds } from "../../model/kinds.ts";
import { State } from "./marks.tsx";

type Head = Pick<Deploy, "kind" | "state" | "stage" | "error" | "refused" | "waitingFor">;

/** A deploy's state in a list, with its stage and, if it is not a plain deploy, its kind. */
export function Outcome({ deploy }: { deploy: Head }): VNode {
  if (deploy.refused) return <State state="cancelled">Refused</State>;
  const { kind, state, stage, error } = deploy;
  const place = error?.stage ?? stage;
  const details = [kind !== defaultKind && kinds[kind].noun.toLowerCase(), place && `in ${place}`];
  return (
    <>
      <State state={state} /> <span class="muted">{details.filter(Boolean).join(" ")}</span>
    </>
  );
}

/** Why it failed or what it waits for, in a line. */
export function Why({ deploy: { error, waitingFor } }: { deploy: Head }): VNode | null {
  const text = error?.message ?? (waitingFor && `Waiting for ${waitingFor}`);
  if (!text) return null;
  return (
    <p class="why" title={text}>
      {text}
    </p>
  );
}
