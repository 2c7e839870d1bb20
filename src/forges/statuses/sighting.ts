import type { Config } from "../../config/config.ts";
import { repositoryEntry } from "../../config/repository-entry.ts";
import { readUrl } from "../../formats/git-url.ts";
import { sha256 } from "../../model/digest.ts";
import type { Outcome } from "../../pipeline/lanes/events.ts";
import { isByGate } from "../../pipeline/lanes/hold.ts";
import { type DeployHead, type DeployRecord, isAutomatic } from "../../pipeline/lanes/record.ts";
import { isRollback } from "../../pipeline/lanes/releases.ts";
import { faultOf } from "../../pipeline/lanes/transitions/history.ts";
import type { Mark, Sighting, Verdict } from "./ledger.ts";

// A status can be read by anyone who sees the commit. So its words are all Towline's own: no error, reason or person's name.

export function takesStatuses(repository: string, config: Config): boolean {
  const url = readUrl(repository);
  return (
    url !== undefined && url.protocol !== "file" && repositoryEntry(url, config).forge?.statuses === true
  );
}

/** With `isOver` false, a deploy that has ended still counts as under way. */
export function sightingOf(record: DeployRecord, isOver: boolean, config: Config): Sighting {
  const { id: deploy, state, hold, effect, finishedAt, minor } = record;
  const verdict = isOver ? endOf(record) : progressOf(record);
  return {
    ...{ deploy, ...sourceOf(record, config) },
    // The history soon drops a minor deploy, and its page with it.
    verdict: { ...verdict, deploy: isOver && minor ? undefined : deploy },
    ...(isOver && { endedAt: finishedAt, gaveWay: state === "superseded" }),
    isRollback: isRollback(record),
    isExplicit: !isAutomatic(record),
    hasEffect: effect === "changed" || isByGate(hold) || hold?.on === "readiness" || hold?.on === "hook",
  };
}

/** For a deploy that is no longer on record. */
export function sightingOfEnded(deploy: string, outcome: Outcome | undefined, now: number): Sighting {
  return {
    ...{ deploy, isExplicit: false, hasEffect: false },
    verdict: outcome
      ? endOf(outcome)
      : { state: "abandoned", description: "Its outcome is no longer on record" },
    endedAt: outcome ? Date.parse(outcome.finishedAt) : now,
    gaveWay: outcome?.state === "superseded",
  };
}

/** What a deploy or a render has fetched, if it has. */
export function sourceOf(record: DeployRecord, config: Config): Pick<Sighting, "commits" | "mark"> {
  const commits = record.commits?.filter(({ repository }) => takesStatuses(repository, config));
  return commits ? { commits, mark: markOf(record) } : {};
}

export function markOf(deploy: DeployHead): Mark | undefined {
  const { inputs, content, error, refused } = deploy;
  // One that has gone back to fetch still has the digests of its former commit.
  const stage = error?.stage ?? deploy.stage;
  if (stage === "fetch" && error && !refused)
    return { inputs: faultOf({ ...deploy, inputs: undefined, content: undefined }) };
  if (stage === "fetch" || !inputs) return undefined;
  return {
    inputs: inputs.files + inputs.values,
    content: stage === "render" || stage === "resolve" ? undefined : content,
  };
}

/** Names what a deploy would fetch, if a gate holds it before it has. An image update brings no commit of its own. */
export function requestToForesee({
  commits,
  hold,
  sources,
  requestedAt,
  revisions,
  spec,
}: DeployRecord): string | undefined {
  if (commits || !isByGate(hold) || sources === "deployed") return undefined;
  return sha256(JSON.stringify([requestedAt, revisions, spec])).slice(0, 16);
}

function progressOf(record: DeployRecord): Verdict {
  return {
    state: "pending",
    description: waitOf(record) ?? (isRollback(record) ? "Rolling back to this commit" : "Deploying"),
  };
}

function waitOf({ hold, cue }: DeployRecord): string | undefined {
  switch (hold?.on) {
    case "approval":
      return "Waiting for approval";
    case "freeze":
      return `Waiting for a freeze to end${hold.until ? `, at ${minuteOf(hold.until)}` : ""}`;
    case "rollout":
      return cue ? `Waiting for step ${cue.step} of its rollout` : "Waiting for its rollout to begin";
    case "dependency":
      return "Waiting for an app that it depends on";
    default:
      return undefined;
  }
}

function endOf(deploy: Outcome | DeployRecord): Verdict {
  const { state, error, refused } = deploy;
  const record = "terms" in deploy ? deploy : undefined;
  if (state === "succeeded") {
    if (record && isRollback(record)) return { state: "success", description: "Rolled back to this commit" };
    return {
      state: "success",
      description: record?.effect === "none" ? "Deployed, with nothing to change" : "Deployed",
    };
  }
  if (state !== "failed")
    return { state: "abandoned", description: state === "cancelled" ? "Cancelled" : "Superseded" };
  if (refused) return { state: "failure", description: `Refused by the gate "${refused.gate}"` };
  const failed = record && isRollback(record) ? "The rollback to this commit failed" : "Failed";
  const sequel = record?.rolledBackBy ? ", and a rollback was started" : "";
  return { state: "failure", description: `${failed}${error ? ` at ${error.stage}` : ""}${sequel}` };
}

function minuteOf(time: number): string {
  return `${new Date(time).toISOString().slice(0, 16).replace("T", " ")} UTC`;
}
