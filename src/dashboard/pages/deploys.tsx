import type { VNode } from "preact";
import type { Live } from "../data/live.ts";
import { capitalized } from "../format.ts";
import { useTitle } from "../location.ts";
import { Choices } from "../parts/choices.tsx";
import { History } from "../parts/history.tsx";

const states = ["", "queued", "running", "waiting", "failed", "succeeded"];

export function DeploysPage({ live, query }: { live: Live; query: URLSearchParams }): VNode {
  useTitle("Deploys");
  const state = query.get("state") ?? "";
  return (
    <>
      <header class="heading">
        <h1>Deploys</h1>
        <Choices
          label="State"
          name="state"
          chosen={state}
          choices={states.map((name) => [name, capitalized(name || "all")])}
        />
      </header>
      <History filter={{ state, before: query.get("before") ?? undefined }} news={live.lanes} />
    </>
  );
}
