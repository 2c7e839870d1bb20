import { chmod, lstat, readdir, readFile, stat, symlink } from "node:fs/promises";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { statusOfOutcomes } from "../../../src/cli/exit-status.ts";
import { differs, diffMarkdown, withDiffs } from "../../../src/cli/output/diffs.ts";
import { frameOf } from "../../../src/cli/output/progress.ts";
import { paint, printable, styled } from "../../../src/cli/output/text.ts";
import { writeWhole } from "../../../src/cli/output/write-whole.ts";
import { tempDirectory } from "../../support/files.ts";
import { deployRecord } from "./deploy-record.ts";

describe("text", () => {
  test("cannot bring its own escape sequences", () => {
    expect(paint(["\x1b]0;x\x07\r", styled("red", "\x9b2J\u202e")], true)).toBe(
      "\\u001b]0;x\\u0007\\u000d\x1b[31m\\u009b2J\\u202e\x1b[39m",
    );
  });

  test("keeps its value in JSON", () => {
    const text = fc.string({
      unit: fc.oneof(fc.string({ unit: "binary", maxLength: 1 }), fc.constantFrom("\\", "\x7f", "\x9b")),
    });
    fc.assert(
      fc.property(text, (value) => {
        const json = printable(JSON.stringify(value));
        expect(json).not.toMatch(/\p{Cc}/u);
        expect(JSON.parse(json)).toBe(value);
      }),
      { seed: 1 },
    );
  });
});

test.each([
  [["succeeded", "succeeded"], 0],
  [["cancelled", "failed", "succeeded"], 1],
  [["succeeded", "superseded"], 3],
] as const)("deploys that ended %j give the exit status %i", (states, status) => {
  expect(statusOfOutcomes(states.map((state) => deployRecord({ state })))).toBe(status);
});

describe("live progress", () => {
  test("shows each stage, and what a deploy waits for", () => {
    const finishedAt = "2030-01-01T00:00:01.000Z";
    const stages = {
      fetch: { ms: 41, finishedAt },
      render: { cached: true, finishedAt },
      resolve: {},
      apply: {},
    };
    const deploy = deployRecord({ state: "waiting", stage: "resolve", waitingFor: "the\nregistry", stages });
    expect(frameOf([deploy], 24, 0).map((line) => paint(line, false))).toEqual([
      "shop at staging  ✓ fetch 41ms  ✓ render cached  ⠋ resolve  · apply",
      "  waiting for the registry",
    ]);
  });

  test.each([3, 10, 24, 100])("of 200 deploys fits %i rows, and counts them all", (rows) => {
    const deploys = Array.from({ length: 200 }, (_, index) =>
      deployRecord(index < 150 ? {} : { state: "waiting", stage: "apply", waitingFor: "pods" }),
    );
    const frame = frameOf(deploys, rows, 0).map((line) => paint(line, false));
    expect(frame.length).toBeLessThan(rows);
    expect(frame.at(-1)).toBe("200 deploys: 50 waiting, 150 succeeded");
  });
});

test("a diff in which only a hook would run is a difference", () => {
  const hooks = [
    { apiVersion: "batch/v1", kind: "Job", name: "migrate", event: "sync", state: "planned" as const },
  ];
  const deploy = withDiffs(deployRecord({ hooks }), []);
  expect(differs(deploy)).toBe(true);
  expect(diffMarkdown([deploy])).toContain("<p>1 hook to run</p>");
});

describe("a Markdown diff", () => {
  function markdownOf(diffs: [name: string, diff: string][]) {
    const objects = diffs.map(([name, diff]) => ({ apiVersion: "v1", kind: "ConfigMap", name, diff }));
    const deploy = deployRecord({ objects: objects.map((object) => ({ ...object, action: "updated" })) });
    return diffMarkdown([withDiffs(deploy, objects)]);
  }

  test("keeps backticks inside their fence, and markup out of names", () => {
    const markdown = markdownOf([["</code>@all\n\n# x", " ````\n+# heading\n"]]);
    expect(markdown).toContain("`````diff\n ````\n+# heading\n`````");
    expect(markdown).toContain("<code>ConfigMap &#60;/code&#62;&#64;all # x</code>");
  });

  test("fits a pull-request comment, and still names every change", () => {
    const markdown = markdownOf(
      Array.from({ length: 200 }, (_, index) => [`c${index}`, "+line\n".repeat(5000)]),
    );
    expect(markdown.length).toBeLessThan(65_536);
    expect(markdown).toContain("3000 more lines not shown");
    expect(markdown).toContain("ConfigMap c199</code> (diff not shown)");
  });

  test("counts the changes that it cannot even name", () => {
    const markdown = markdownOf(Array.from({ length: 5000 }, (_, index) => [`c${index}`, "+line\n"]));
    expect(markdown.length).toBeLessThan(65_536);
    expect(markdown).toMatch(/\d+ more entries do not fit here/);
  });
});

describe("an output file", () => {
  test("is private when new", async () => {
    const file = join(await tempDirectory(), "out.yaml");
    await writeWhole(file, "new");
    expect((await stat(file)).mode & 0o777).toBe(0o600);
  });

  test("is replaced through a link, with its mode, and leaves no draft", async () => {
    const directory = await tempDirectory({ real: "old" });
    const [real, link] = [join(directory, "real"), join(directory, "link")];
    await Promise.all([symlink("real", link), chmod(real, 0o640)]);
    await writeWhole(link, "new");
    expect(await readFile(real, "utf8")).toBe("new");
    expect((await stat(real)).mode & 0o777).toBe(0o640);
    expect((await lstat(link)).isSymbolicLink()).toBe(true);
    expect(await readdir(directory)).toEqual(["link", "real"]);
  });
});
