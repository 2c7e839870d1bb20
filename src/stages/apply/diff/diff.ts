import { isDeepStrictEqual } from "node:util";
import { type StructuredPatchHunk, structuredPatch } from "diff";
import { writeYaml } from "../../../formats/yaml/yaml.ts";
import { refOf } from "../../../kube/wire.ts";
import { describeIdentity } from "../../../model/identity.ts";
import type { Json, JsonMap } from "../../../model/json.ts";
import { viewOf } from "./view.ts";

const context = 3;
/** Finding the shortest diff costs the square of its length. */
const maxEditLength = 2_000;
const maxLineLength = 10_000;
const maxLength = 100_000;

/** A unified diff of two states of an object as YAML, with Secret data masked. Empty when they are equal. */
export function diffObject(live: JsonMap | undefined, next: JsonMap | undefined): string {
  const before = live && viewOf(live, next, "before");
  const after = next && viewOf(next, live, "after");
  if (isDeepStrictEqual(before, after)) return "";
  const name = describeIdentity(refOf(next ?? live ?? {}).identity);
  const hunks = hunksBetween(yamlOf(before), yamlOf(after));
  const lines = hunks.flatMap((hunk) => [headerOf(hunk), ...hunk.lines]);
  return bounded([
    `--- ${name} (${live ? "live" : "absent"})`,
    `+++ ${name} (${next ? "deployed" : "absent"})`,
    ...lines,
  ]);
}

function yamlOf(view: Json | undefined): string {
  return view === undefined ? "" : writeYaml(view);
}

function hunksBetween(before: string, after: string): StructuredPatchHunk[] {
  const shortest =
    before && after && structuredPatch("", "", before, after, "", "", { context, maxEditLength });
  return shortest
    ? shortest.hunks
    : [replacement(before.split("\n").slice(0, -1), after.split("\n").slice(0, -1))];
}

/** One hunk that replaces all between the first difference and the last. */
function replacement(before: string[], after: string[]): StructuredPatchHunk {
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  while (head < shorter && before[head] === after[head]) head++;
  let tail = 0;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const removed = before.slice(head, before.length - tail).map((line) => `-${line}`);
  const added = after.slice(head, after.length - tail).map((line) => `+${line}`);
  const lines = [...removed, ...added];
  return { oldStart: head + 1, oldLines: removed.length, newStart: head + 1, newLines: added.length, lines };
}

function headerOf({ oldStart, oldLines, newStart, newLines }: StructuredPatchHunk): string {
  // An empty range is named after the line before it.
  const range = (start: number, lines: number): string => `${lines === 0 ? start - 1 : start},${lines}`;
  return `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`;
}

/** Lines are kept or left out whole: half of a secret value would escape masking. */
function bounded(lines: readonly string[]): string {
  let text = "";
  for (const [index, line] of lines.entries()) {
    if (text.length > maxLength) return `${text}\\ ${lines.length - index} more lines are not shown\n`;
    text +=
      line.length > maxLineLength ? `${line[0]}(a line of ${line.length - 1} characters)\n` : `${line}\n`;
  }
  return text;
}
