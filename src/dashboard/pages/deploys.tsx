import type { VNode } from "preact";
import type { Live } from "../data/live.ts";
import { useSettled } from "../data/load.ts";
import { capitalized } from "../format.ts";
import { useTitle } from "../location.ts";
import { Choices } from "../parts/choices.tsx";
import { FreezeNotices } from "../parts/freezes.tsx";
import { History } from "../parts/history.tsx";
import { namesOf, QuerySelect } from "../parts/query-select.tsx";
import { Search } from "../parts/search.tsx";

const states = ["", "queued", "running", "waiting", "failed", "succeeded"];

export function DeploysPage({ live, query }: { live: Live; query: URLSearchParams }): VNode {
  useTitle("Deploys");
  const [state = "", app = "", search = ""] = ["state", "app", "q"].map((key) => query.get(key) ?? "");
  const lanes = [...(live.lanes?.values() ?? [])];
  const q = useSettled(search.trim());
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
      <FreezeNotices lanes={lanes.filter((lane) => !app || lane.app === app)} />
      <div class="filters">
        <Search value={search} placeholder="Search apps, targets, images, commits and people" />
        <QuerySelect
          label="App"
          name="app"
          chosen={app}
          options={namesOf("All apps", [app, ...lanes.map((lane) => lane.app)])}
        />
      </div>
      <History filter={{ state, app, q, before: query.get("before") ?? undefined }} news={live.lanes} />
    </>
  );
}
