import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { ObjectDiff } from "../../model/deploy.ts";
import { objectName } from "../format.ts";
import { More } from "./table.tsx";

const lineClasses: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };
const pageSize = 100;
const mostOpen = 8;

export function Diffs({ diffs }: { diffs: ObjectDiff[] }): VNode {
  const [limit, setLimit] = useState(pageSize);
  return (
    <>
      <div class="card">
        {diffs.slice(0, limit).map((diff) => (
          <Diff
            key={`${diff.apiVersion} ${diff.kind} ${objectName(diff)}`}
            object={diff}
            startsOpen={diffs.length <= mostOpen}
          />
        ))}
      </div>
      <More left={diffs.length - limit} onClick={() => setLimit(limit + 5 * pageSize)} />
    </>
  );
}

function Diff({ object, startsOpen }: { object: ObjectDiff; startsOpen: boolean }): VNode {
  const [open, setOpen] = useState(startsOpen);
  // The first two name the object.
  const lines = object.diff.trimEnd().split("\n").slice(2);
  const starting = (sign: string): number => lines.filter((line) => line.startsWith(sign)).length;
  return (
    <details class="diff" open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <span class="muted">{object.kind}</span> {objectName(object)}
        <span class="tally">
          <span class="good">+{starting("+")}</span> <span class="bad">−{starting("-")}</span>
        </span>
      </summary>
      {open && (
        <pre>
          {lines.map((line, at) => (
            <span key={at} class={lineClasses[line.charAt(0)]}>
              {line}
            </span>
          ))}
        </pre>
      )}
    </details>
  );
}
