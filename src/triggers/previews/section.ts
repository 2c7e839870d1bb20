import { repositoryKey } from "../../formats/repository-key.ts";
import { isFinal } from "../../model/deploy.ts";
import type { Preview } from "../../pipeline/catalogue/previews.ts";
import type { Hold } from "../../pipeline/lanes/hold.ts";
import type { LaneRecord } from "../../pipeline/lanes/lane.ts";
import { type DeployRecord, kindOf } from "../../pipeline/lanes/record.ts";
import type { AuthorNote } from "../../stages/author-note.ts";
import type { Section } from "../pull-requests/feature.ts";
import { code, codeBlock, commitName } from "../pull-requests/markdown.ts";

interface Deployed {
  is: "deployed";
  spec: Preview["spec"];
  lane: LaneRecord;
  latest: DeployRecord | undefined;
  /** It may be of an earlier deploy. */
  note: AuthorNote | undefined;
  url: string | undefined;
}

/** How one app's preview stands. `why` completes "since …". */
export type Standing =
  | Deployed
  | { is: "ended" | "refused"; why: string }
  | { is: "left-out"; max: number }
  /** The last one of its request has yet to go. */
  | { is: "behind-former" };

const maxErrorLines = 12;
const maxLineLength = 400;

/** A hold's own reason may name clusters and hosts, and anyone may read a comment. */
const holds: Partial<Record<Hold["on"], string>> = {
  freeze: "the end of a freeze",
  approval: "approval",
  dependency: "an app that it depends on",
  retry: "another try, after an error",
};

export function sectionOn(app: string, standing: Standing): Section {
  const subject = `**Preview** of ${code(app)}`;
  switch (standing.is) {
    case "ended":
      return { text: `${subject}: it has ended, since ${standing.why}.` };
    case "refused":
      return { text: `${subject}: there is none, since ${standing.why}.` };
    case "left-out":
      return {
        text: `${subject}: there is none yet, since the app has reached its limit (${code(`max: ${standing.max}`)}). It comes when another has gone.`,
      };
    case "behind-former":
      return { text: `${subject}: it comes once the last one has gone.` };
    case "deployed":
      return {
        text: `${subject}: ${progressOf(standing)}${addressOf(standing)}`,
        againInMs: pauseFor(standing),
      };
  }
}

function pauseFor({ latest }: Deployed): number | undefined {
  if (!latest || isFinal(latest.state)) return undefined;
  return latest.hold && holds[latest.hold.on] ? 5000 : 1000;
}

function addressOf({ spec, lane, url }: Deployed): string {
  if (!lane.applied) return "";
  return `\n\nIt is ${url ? `at <${url}>, ` : ""}in the namespace ${code(spec.namespace ?? "")}.`;
}

function progressOf({ spec, lane, latest, note }: Deployed): string {
  if (!spec.preview.revision) return "it stays as it was last deployed.";
  const commit = commitName(spec.preview.revision);
  if (lane.suspension?.suspended) return "it is suspended, and takes no pushes until it is resumed.";
  const quotable = note?.deploy === latest?.id ? note : undefined;
  if (!latest || !isFinal(latest.state)) {
    const hold = latest?.hold;
    const isImage = hold?.on === "readiness" && latest?.stage === "resolve";
    const awaited = hold && (isImage ? code(quotable?.awaited ?? "an image") : holds[hold.on]);
    return awaited ? `${commit} waits for ${awaited}.` : `${commit} is being deployed.`;
  }
  const { state, error, id } = latest;
  const { purpose, noun } = kindOf(latest);
  if (purpose === "removal" && state === "succeeded") return "it was deleted by hand. A push brings it back.";
  if (purpose === "restore" && state === "succeeded") return `${commit} was rolled back.`;
  if (state === "succeeded") return `${commit} is deployed.`;
  const outcome = `${noun.toLowerCase()} ${code(id)} of ${commit} ${state === "failed" ? "failed" : `was ${state}`}.`;
  if (!error) return outcome;
  if (!quotable?.error || hasPrivateInputs(spec))
    return `${outcome} Its error at ${error.stage} could quote what is private, so only Towline's history has it.`;
  return `${outcome}\n\n${codeBlock(linesOf(`${error.stage}: ${quotable.error}`), "text")}`;
}

/** A template can put anything that it reads into an error, in a form that no mask knows. */
function hasPrivateInputs(spec: Preview["spec"]): boolean {
  const readsValues = spec.installs.some(
    ({ recipe, substitute }) =>
      substitute?.from.length ||
      (recipe && "valuesFrom" in recipe && recipe.valuesFrom.length > 0) ||
      (recipe && "owner" in recipe && recipe.owner),
  );
  const { sources, repository } = spec.preview;
  const readsElsewhere = sources.some((one) => repositoryKey(one) !== repositoryKey(repository));
  return readsValues || readsElsewhere || spec.decrypt !== undefined;
}

function linesOf(message: string): string[] {
  const lines = message
    .split("\n")
    .map((line) => (line.length > maxLineLength ? `${line.slice(0, maxLineLength)}…` : line));
  return lines.length > maxErrorLines ? [...lines.slice(0, maxErrorLines), "…"] : lines;
}
