import type { VNode } from "preact";
import type { Deploy, DeployState, StageProgress } from "../../model/deploy.ts";
import { count, duration } from "../format.ts";
import { State, Took } from "../parts/marks.tsx";

export function Timeline({ deploy }: { deploy: Deploy }): VNode {
  return (
    <ol class="timeline" aria-label="Stages">
      {Object.entries(deploy.stages).map(([name, progress]) => {
        const state = stateOf(deploy, name, progress);
        const { attempts = 0, cached, ms, startedAt } = progress;
        const finishedAt = progress.finishedAt ?? deploy.finishedAt;
        const notes = [
          cached && "cached",
          attempts > 0 && count(attempts, "attempt"),
          state !== "succeeded" && (state ?? (deploy.finishedAt ? "not run" : "to come")),
        ];
        return (
          <li key={name} class={state}>
            <State state={state ?? "queued"}>{name}</State>
            {startedAt && (
              <b title={ms === undefined ? undefined : `${duration(ms)} of it at work`}>
                <Took createdAt={startedAt} finishedAt={finishedAt} />
              </b>
            )}
            <small class={attempts > 1 ? "warn" : "muted"}>{notes.filter(Boolean).join(", ")}</small>
          </li>
        );
      })}
    </ol>
  );
}

/** Nothing for a stage that the deploy has not reached. */
function stateOf(
  deploy: Deploy,
  name: string,
  { startedAt, finishedAt }: StageProgress,
): DeployState | undefined {
  if (deploy.error?.stage === name) return "failed";
  if (deploy.stage === name) return startedAt || deploy.state === "waiting" ? deploy.state : "queued";
  if (!startedAt) return undefined;
  const begun = Object.entries(deploy.stages).filter(([, stage]) => stage.startedAt);
  const endedHere = deploy.finishedAt && begun.at(-1)?.[0] === name;
  return endedHere && (!finishedAt || name === "apply") ? deploy.state : "succeeded";
}
