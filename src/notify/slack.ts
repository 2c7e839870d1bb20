import type { DeployState } from "../model/deploy.ts";
import { kinds } from "../model/kinds.ts";
import type { Message, Notice } from "./notice.ts";

const marks: Partial<Record<DeployState, string>> = { succeeded: "✅", failed: "❌" };
const maxNamed = 5;
const maxLineLength = 1500;

export function slackMessage({ deploy, url, changes }: Notice): Message {
  const { id, kind, app, target, state, trigger, revision, ref, error, refused, supersededBy } = deploy;
  const ending = refused
    ? "was refused"
    : state === "succeeded" || state === "failed"
      ? state
      : `was ${state}`;
  const facts = [
    revision && `revision ${revision.replace(/^sha256:/, "").slice(0, 12)}`,
    ref && `ref ${ref}`,
    `${trigger.kind}: ${trigger.by}`,
    supersededBy && `superseded by ${supersededBy}`,
  ];
  const lines = [
    `${marks[state] ?? "⚪"} ${kinds[kind].noun} of ${app} at ${target} ${ending}`,
    error && (refused ? error.message : `${error.stage} failed: ${error.message}`),
    describeChanges(changes, state),
    facts.filter(Boolean).join(" · "),
    url ?? `towline logs ${id}`,
  ];
  const text = lines.flatMap((line) => (line ? [escaped(clipped(line))] : [])).join("\n");
  // Without mrkdwn, *, _ and ` in an error are characters like any other.
  return { body: JSON.stringify({ text, mrkdwn: false, unfurl_links: false, unfurl_media: false }) };
}

function describeChanges(changes: Notice["changes"], state: DeployState): string | undefined {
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
