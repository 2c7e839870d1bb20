import type { DeployState } from "../model/deploy.ts";
import { kinds } from "../model/kinds.ts";
import type { Alert } from "./alerts/alert.ts";
import type { DeployNotice, LaneNotice, Message, Notice } from "./notice.ts";

const marks: Partial<Record<DeployState, string>> = { succeeded: "✅", failed: "❌" };
const maxNamed = 5;
const maxLineLength = 1500;

type Lines = (string | undefined)[];

export function slackMessage(notice: Notice): Message {
  const lines = "lane" in notice ? laneLines(notice) : deployLines(notice);
  const text = lines.flatMap((line) => (line ? [escaped(clipped(line))] : [])).join("\n");
  // Without mrkdwn, *, _ and ` in an error are characters like any other.
  return { body: JSON.stringify({ text, mrkdwn: false, unfurl_links: false, unfurl_media: false }) };
}

const alertWords: Record<Alert["state"], [mark: string, verb: string]> = {
  degraded: ["🔴", "is degraded"],
  recovered: ["🟢", "has recovered"],
  drifted: ["🟡", "has drifted"],
};

function laneLines({ lane: { state, app, target, message, drift }, url }: LaneNotice): Lines {
  const [mark, verb] = alertWords[state];
  const objects = drift?.objects ?? [];
  const named = objects.map(({ kind, name, change, fields = [] }) => {
    const paths = fields.map(({ path, by }) => (by ? `${path} (by ${by})` : path)).join(", ");
    return `${kind} ${name} ${change === "missing" ? "is missing" : "was changed"}${paths && `: ${paths}`}`;
  });
  const more = (drift?.count ?? 0) - objects.length;
  return [
    `${mark} ${app} at ${target} ${verb}`,
    message,
    ...named,
    more > 0 ? `And ${more} more.` : undefined,
    url ?? `towline status ${app}`,
  ];
}

function deployLines(notice: DeployNotice): Lines {
  const { deploy, url, changes, approval } = notice;
  const { id, state, trigger, revision, ref, supersededBy } = deploy;
  const facts = [
    revision && `revision ${revision.replace(/^sha256:/, "").slice(0, 12)}`,
    ref && `ref ${ref}`,
    `${trigger.kind}: ${trigger.by}`,
    supersededBy && `superseded by ${supersededBy}`,
  ];
  const described = describeChanges(changes, state);
  return [
    ...leadLines(notice),
    approval && described ? `Planned: ${described}` : described,
    facts.filter(Boolean).join(" · "),
    url ?? `towline ${approval ? "approve" : "logs"} ${id}`,
  ];
}

function leadLines({ deploy, approval, rollout }: DeployNotice): Lines {
  const { kind, app, target, state, error, refused } = deploy;
  const subject = `${kinds[kind].noun} of ${app} at ${target}`;
  if (approval) {
    const step =
      approval.step === undefined
        ? undefined
        : `It is in step ${approval.step} of rollout ${deploy.rollout}.`;
    return [`✋ ${subject} waits for ${approval.waitingFor}`, step];
  }
  if (rollout) {
    const [mark, verb] =
      rollout.state === "halted" ? ["❌", "failed, and has halted"] : ["⚪", "was cancelled"];
    return [`${mark} Rollout ${rollout.id} of ${app} ${verb} at ${target}`, rollout.reason];
  }
  const ending = refused
    ? "was refused"
    : state === "succeeded" || state === "failed"
      ? state
      : `was ${state}`;
  return [
    `${marks[state] ?? "⚪"} ${subject} ${ending}`,
    error && (refused ? error.message : `${error.stage} failed: ${error.message}`),
  ];
}

function describeChanges(changes: DeployNotice["changes"], state: DeployState): string | undefined {
  if (!changes) return undefined;
  if (changes.count === 0) return state === "succeeded" ? "Nothing changed." : undefined;
  const named = changes.objects
    .slice(0, maxNamed)
    .map(({ kind, name, action }) => `${kind} ${name} ${action}`);
  return named.join(", ") + (changes.count > maxNamed ? `, and ${changes.count - maxNamed} more` : "");
}

function clipped(line: string): string {
  return line.length > maxLineLength ? `${[...line].slice(0, maxLineLength).join("")}…` : line;
}

/** Slack reads `<!channel>` and `<url|label>` even with mrkdwn off. */
function escaped(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}
