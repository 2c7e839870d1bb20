import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { type CommitStatus, StatusState } from "../../../forges/forge.ts";
import type { Turn } from "../feature.ts";
import { countsOf, type Result } from "./text.ts";

const Said = z.object({ state: StatusState, description: z.string() });
type Said = Pick<CommitStatus, "state" | "description">;

const Posted = z.object({ head: z.string(), contexts: z.record(z.string(), Said) });

/** The one that every request gets, and so that a branch's protection can require. */
const overall = "towline/diff";

/** `untrusted`: the targets that may be compared have been, and others wait for a label. */
export type Progress = "comparing" | "untrusted" | "done";

/** Sets the head's statuses where they differ from those that were set last. No description has the author's words. */
export async function setStatuses(
  { forge, request, notes }: Turn,
  head: string,
  results: readonly Result[],
  progress: Progress,
): Promise<void> {
  const last = await notes.read("statuses", Posted);
  const set = (commit: string, context: string, said: Said): Promise<void> =>
    forge.setStatus({ commit, context, ...said, url: request.url });
  if (last && last.head !== head && last.contexts[overall]?.state === "pending")
    await set(last.head, overall, { state: "abandoned", description: "The request has another head." });

  const contexts = last?.head === head ? last.contexts : {};
  const wanted = new Map<string, Said>();
  // After a merge that only moved the branch, a target's context is that of its deploy.
  for (const result of request.state === "open" ? results : []) {
    const context = `towline/${result.app}/${result.target}`;
    const isNews = result.outcome !== "unchanged" && result.outcome !== "conflict";
    if (isNews || contexts[context]) wanted.set(context, ofTarget(result));
  }
  if (request.state === "open" || contexts[overall]?.state === "pending")
    wanted.set(overall, ofAll(results, progress, request.state === "open"));
  for (const [context, said] of wanted) {
    if (isDeepStrictEqual(contexts[context], said)) continue;
    await set(head, context, said);
    contexts[context] = said;
    await notes.write("statuses", { head, contexts });
  }
}

function ofTarget(result: Result): Said {
  switch (result.outcome) {
    case "unchanged":
      return { state: "success", description: "Merging would change nothing." };
    case "conflict":
      return { state: "failure", description: "The request conflicts with its base." };
    case "failed":
      return { state: "failure", description: `The merge result does not render${placeIn(result.message)}.` };
    case "uncompared":
      return { state: "abandoned", description: "It could not be compared. The comment says why." };
    case "changed":
      return result.refusals.length > 0
        ? { state: "failure", description: `The dry-run fails${placeIn(result.refusals.join("\n"))}.` }
        : { state: "success", description: `If merged: ${countsOf(result.objects)}.` };
  }
}

/** The first file that a message names, with its line. A description is plain text on every forge. */
function placeIn(message: string): string {
  const place = /(?<![\w./-])[\w./-]{1,80}\.(?:ya?ml|json|tpl|env)(?::\d+)?/.exec(message)?.[0];
  return place ? `: ${place}` : "";
}

function ofAll(results: readonly Result[], progress: Progress, isOpen: boolean): Said {
  const each = results.map(ofTarget);
  const failure = each.find(({ state }) => state === "failure");
  if (failure) return failure;
  if (progress !== "done" && !isOpen) return { state: "abandoned", description: "The request has closed." };
  if (progress === "comparing") return { state: "pending", description: "Comparing it with its base." };
  if (progress === "untrusted")
    return { state: "pending", description: "Waiting for a label from someone with write access." };
  const changed = results.filter(({ outcome }) => outcome === "changed").length;
  const targets = changed === 0 ? "nothing" : changed === 1 ? "1 target" : `${changed} targets`;
  return (
    each.find(({ state }) => state === "abandoned") ?? {
      state: "success",
      description: `Merging would change ${targets}.`,
    }
  );
}
