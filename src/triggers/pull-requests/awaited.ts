import type { Feature } from "./feature.ts";
import { code, commitName } from "./markdown.ts";
import type { Doubt, RequestRecord } from "./record.ts";
import { isHeadTrusted, raceMs } from "./trust.ts";

const reasons: Record<Doubt["why"], string> = {
  "not-by-writer": "was not added by someone with write access",
  "not-after-push": "was added before that commit was known, or within seconds of it",
};

/** Says which labels a fork's head waits for, and who has vouched for it. */
export const awaitedLabels: Feature = async ({ request, specs }) => {
  const { state, isFork, head } = request;
  if (state !== "open" || !isFork || !head) return {};
  const labels = new Set(specs.map(({ pullRequests }) => pullRequests.label));
  return { text: [...labels].map((label) => describe(request, commitName(head), label)).join("\n\n") };
};

function describe(request: RequestRecord, commit: string, label: string): string {
  const grant = request.grants.find((one) => one.label === label);
  if (grant && isHeadTrusted(request, label))
    return `${code(grant.by)} has vouched for ${commit} with the label ${code(label)}.`;
  const doubt = request.doubts.find((one) => one.label === label);
  const step = doubt
    ? `The label ${code(label)} ${reasons[doubt.why]}. Once someone with write access has read the commit, they can remove the label and add it again.`
    : `Once someone with write access has read it, they can add the label ${code(label)}.`;
  return `**Waiting for a label.** The commit ${commit} comes from a fork, so Towline has done nothing with it. ${step} That covers no later push.`;
}

/** How long the comment should put off asking for a label, since one that came at once would not count. */
export function untilLabelCounts(request: RequestRecord, labels: readonly string[], now: number): number {
  if (request.state !== "open" || labels.every((label) => isHeadTrusted(request, label))) return 0;
  // A forge may give whole seconds.
  return Math.max(0, request.headSeenAt + raceMs + 1000 - now);
}
