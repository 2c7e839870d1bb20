import type { Deploy, ObjectDiff, ObjectOutcome } from "../../model/deploy.ts";
import { splitApiVersion } from "../../model/identity.ts";
import { actionStyles, countPlanned, failureOf, isChange, laneOf, nameOf, shortRevision } from "./deploys.ts";
import { count, type Line, oneLine, printable, type Style, styled } from "./text.ts";

export type ObjectChange = ObjectOutcome & { diff?: string | undefined };
export type DiffedDeploy = Omit<Deploy, "objects"> & { objects: ObjectChange[] };

const verbs: Record<ObjectOutcome["action"], string> = {
  created: "create",
  updated: "update",
  replaced: "replace",
  pruned: "prune",
  kept: "keep",
  unchanged: "leave",
};

/** GitHub takes 65,536 characters in a comment. */
const markdownBudget = 60_000;
const longestDiff = 12_000;

export function withDiffs(deploy: Deploy, diffs: readonly ObjectDiff[]): DiffedDeploy {
  const keyOf = (object: ObjectDiff | ObjectOutcome): string =>
    `${splitApiVersion(object.apiVersion).group} ${nameOf(object)}`;
  const byObject = new Map(diffs.map((object) => [keyOf(object), object.diff]));
  return {
    ...deploy,
    objects: deploy.objects.map((object) => ({ ...object, diff: byObject.get(keyOf(object)) })),
  };
}

export function diffLines(deploy: DiffedDeploy): Line[] {
  const objects = notable(deploy).flatMap((object): Line[] => [
    [
      styled(actionStyles[object.action], verbs[object.action]),
      " ",
      styled("bold", nameOf(object)),
      remarkOf(object),
    ],
    ...linesOf(object.diff).map((line) => [styled(styleOf(line), line)]),
    "",
  ]);
  const hooks = deploy.hooks.map((hook) => `run ${hook.event} hook ${nameOf(hook)}`);
  return [...objects, ...hooks, [styled("bold", laneOf(deploy)), `: ${summaryOf(deploy)}`]];
}

/** A pull-request comment. Whatever does not fit is counted, so a reader knows that there is more. */
export function diffMarkdown(deploys: readonly DiffedDeploy[]): string {
  const parts = deploys.flatMap((deploy) => [
    { brief: headingOf(deploy), full: headingOf(deploy) },
    ...notable(deploy).map(markdownOf),
    ...deploy.hooks.map((hook) => {
      const line = `<p>run ${html(hook.event)} hook <code>${html(nameOf(hook))}</code></p>`;
      return { brief: line, full: line };
    }),
  ]);
  // Naming every change comes before showing any in full.
  let room = markdownBudget;
  const named = parts.filter(({ brief }) => {
    room -= brief.length + 2;
    return room >= 0;
  });
  const texts = named.map(({ brief, full }) => {
    if (full.length - brief.length > Math.max(room, 0)) return brief;
    room -= full.length - brief.length;
    return full;
  });
  if (named.length < parts.length) texts.push(`${parts.length - named.length} more entries do not fit here.`);
  return `${texts.join("\n\n")}\n`;
}

function headingOf(deploy: DiffedDeploy): string {
  const heading = `<h3>${html(laneOf(deploy))}</h3>\n\n`;
  if (deploy.state !== "succeeded") return heading + fenced(failureOf(deploy) ?? deploy.state, "text");
  const revision = deploy.revision ? ` at <code>${html(shortRevision(deploy.revision))}</code>` : "";
  return `${heading}<p>${summaryOf(deploy)}${revision}</p>`;
}

function markdownOf(object: ObjectChange): { brief: string; full: string } {
  const title = `${verbs[object.action]} <code>${html(nameOf(object))}</code>${html(remarkOf(object))}`;
  if (!object.diff) return { brief: `<p>${title}</p>`, full: `<p>${title}</p>` };
  const lines = linesOf(object.diff);
  const shown = linesOf(object.diff.slice(0, `${object.diff}\n`.lastIndexOf("\n", longestDiff) + 1));
  const rest =
    shown.length < lines.length ? `\n\n${count(lines.length - shown.length, "more line")} not shown.` : "";
  return {
    brief: `<p>${title} (diff not shown)</p>`,
    full: `<details><summary>${title}</summary>\n\n${fenced(shown.join("\n"), "diff")}${rest}\n\n</details>`,
  };
}

/** The fence is longer than any run of backticks inside, so nothing can close it early. */
function fenced(text: string, language: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${printable(text)}\n${fence}`;
}

/** For text on one line of an HTML block, where Markdown has no meaning. */
function html(text: string): string {
  return printable(text.replace(/\s+/g, " ")).replace(
    /[&<>@]/g,
    (character) => `&#${character.charCodeAt(0)};`,
  );
}

function notable({ objects }: DiffedDeploy): ObjectChange[] {
  return objects.filter(({ action }) => action !== "unchanged");
}

function remarkOf({ message }: ObjectChange): string {
  return message ? ` (${oneLine(message)})` : "";
}

/** A hook that would run is a change too: it may be a migration. */
export function differs({ objects, hooks }: DiffedDeploy): boolean {
  return objects.some(isChange) || hooks.length > 0;
}

function summaryOf(deploy: DiffedDeploy): string {
  const { objects, hooks } = deploy;
  if (!differs(deploy)) return "no changes";
  const actions = countPlanned(objects);
  return [actions, hooks.length > 0 && `${count(hooks.length, "hook")} to run`].filter(Boolean).join(", ");
}

function linesOf(diff = ""): string[] {
  return diff === "" ? [] : diff.replace(/\n$/, "").split("\n");
}

function styleOf(line: string): Style | undefined {
  if (/^(?:--- |\+\+\+ )/.test(line)) return "dim";
  if (line.startsWith("@@")) return "cyan";
  if (line.startsWith("+")) return "green";
  return line.startsWith("-") ? "red" : undefined;
}
