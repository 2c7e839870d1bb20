import { expect, test } from "vitest";
import type { ComparedObject } from "../../../src/model/comparison.ts";
import { describeDiffs, type Result } from "../../../src/triggers/pull-requests/diffs/text.ts";

const head = "0123456789abcdef";
const object = (action: ComparedObject["action"], name: string, diff = "+a: b\n") => ({
  action,
  name,
  diff,
  isHook: false,
});
const changed = (
  app: string,
  target: string,
  objects: ComparedObject[],
  refusals: string[] = [],
): Result => ({
  ...{ app, target, objects, refusals },
  ...{ outcome: "changed", notes: [] },
});

/** What is left when code is taken out, by CommonMark's rules. */
const prose = (text: string) =>
  text.replace(/^```\w+\n[\s\S]*?\n {0,3}```+ *$/gm, "").replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, "");

test("keeps any name, value or message inside code", () => {
  const parts = [
    "`",
    "``",
    "```",
    "\n",
    "\r",
    "\u2028",
    " ",
    "   ",
    "\\",
    "/close",
    "@all",
    "#1",
    "<b>",
    "~~~",
    "\u202e",
  ];
  let seed = 1;
  const pick = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return parts[seed % parts.length];
  };
  const text = () => Array.from({ length: 8 }, pick).join("");
  for (let round = 0; round < 200; round++) {
    const results: Result[] = [
      changed(text(), text(), [object("pruned", text()), object("updated", text(), text())], [text()]),
      { app: "a", target: text(), outcome: "failed", message: text() },
    ];
    const conflict: Result = { app: "a", target: "b", outcome: "conflict", files: [text(), text()] };
    for (const comment of [describeDiffs(head, results, 65_536), describeDiffs(head, [conflict], 65_536)]) {
      expect(prose(comment), comment).not.toMatch(/[`@<~/]|#1/);
      // GitLab looks for these before it reads the Markdown.
      expect(comment).not.toMatch(/^\/|[\r\u2028\u202e]/m);
    }
  }
});

test("puts failures and prunes first, joins targets that are alike, and leaves out those that stay", () => {
  const update = [object("updated", "ConfigMap a")];
  const text = describeDiffs(
    head,
    [
      changed("shop", "one", update),
      changed("shop", "two", update),
      { app: "idle", target: "one", outcome: "unchanged" },
      changed("blog", "one", [object("created", "ConfigMap b"), object("pruned", "ConfigMap c")]),
      { app: "wiki", target: "one", outcome: "failed", message: "wiki.yaml:3" },
    ],
    65_536,
  );
  expect(text.match(/^(?:####|\*\*Prune|Create|Update).*/gm)).toEqual([
    "#### `wiki` at `one`: the render fails",
    "#### `blog` at `one`: 1 pruned, 1 created",
    "**Prune** `ConfigMap c`",
    "Create `ConfigMap b`",
    "#### `shop` at `one`, `two`: 1 updated",
    "Update `ConfigMap a`",
  ]);
});

test.each([1000, 5000, 65_536])(
  "says what it leaves out of %d characters, and gives up diffs before prunes",
  (room) => {
    const updates = Array.from({ length: 100 }, (_, at) =>
      object("updated", `ConfigMap ${at}`, "+line\n".repeat(200)),
    );
    const text = describeDiffs(
      head,
      [changed("shop", "one", [...updates, object("pruned", "Volume data")])],
      room,
    );
    const count = (pattern: RegExp) => text.match(pattern)?.length ?? 0;
    const omitted = (noun: string) =>
      Number(new RegExp(`(\\d+) ${noun}`).exec(text.split("Left out")[1])?.[1] ?? 0);
    expect(text.length).toBeLessThanOrEqual(room);
    expect(text).toContain("**Prune** `Volume data`");
    expect(count(/^Update/gm) + omitted("object")).toBe(100);
    expect(count(/^```diff/gm) + omitted("diff")).toBe(100);
    expect(omitted("diff")).toBeGreaterThan(0);
  },
);
