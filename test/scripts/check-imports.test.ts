import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { describe, expect, it, onTestFinished } from "vitest";

const repository = fileURLToPath(new URL("../..", import.meta.url));

function problemsIn(directory: string): string[] {
  const script = join(repository, "scripts/check-imports.mjs");
  const { status, stderr } = spawnSync(process.execPath, [script], { cwd: directory, encoding: "utf8" });
  const problems = stderr.split("\n").filter(Boolean);
  expect(status).toBe(problems.length > 0 ? 1 : 0);
  return problems;
}

function problemsOf(files: Record<string, string>): string[] {
  const root = mkdtempSync(join(tmpdir(), "towline-imports-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [path, text] of Object.entries({ "workers/fetch.ts": "", ...files })) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text);
  }
  return problemsIn(root);
}

describe("the check of imports", () => {
  it("passes this repository", () => {
    expect(problemsIn(repository)).toEqual([]);
  });

  it.each([
    'import { b } from "../config/b.ts";',
    'import type {\n  B,\n} from "../config/b.ts";',
    'export * from "../config/b.ts";',
    'import "../config/b.ts";',
    'await import(\n  "../config/b.ts"\n);',
  ])("refuses an import that points up the list: %j", (text) => {
    expect(problemsOf({ "src/formats/a.ts": text })).toEqual([
      "src/formats/a.ts imports src/config/b.ts, but src/config is above src/formats in scripts/layers.mjs.",
    ]);
  });

  it("lets only the pipeline import a stage", () => {
    const problems = problemsOf({
      "src/cli/a.ts": 'import "../stages/apply/plan/a.ts";',
      "src/pipeline/a.ts": 'import "../stages/apply/plan/a.ts";',
      "src/stages/fetch/a.ts": 'import "../apply/plan/a.ts"; import "../stage.ts";',
    });
    expect(problems).toEqual([
      "src/cli/a.ts imports src/stages/apply/plan/a.ts, but only src/pipeline may import src/stages/apply.",
      "src/stages/fetch/a.ts imports src/stages/apply/plan/a.ts, but only src/pipeline may import src/stages/apply.",
    ]);
  });

  it.each(["src/client", "src/dashboard"])("keeps %s to the API and the model", (folder) => {
    expect(problemsOf({ [`${folder}/a.tsx`]: 'import "../api/a.ts"; import "../config/a.ts";' })).toEqual([
      `${folder}/a.tsx imports src/config/a.ts, but ${folder} may import only src/api and src/model.`,
    ]);
  });

  it.each(["src/extras", "src/stages/verify", "src"])("refuses code in %s, which is not listed", (folder) => {
    expect(problemsOf({ [`${folder}/a.ts`]: "" })).toEqual([
      `${folder}/ is not in scripts/layers.mjs. Add it at its place.`,
    ]);
  });

  it("refuses a circle, even one of type-only and dynamic imports", () => {
    const problems = problemsOf({
      "src/kube/a.ts": 'import type { B } from "./auth/b.ts";',
      "src/kube/auth/b.ts": 'await import("../a.ts");',
    });
    expect(problems).toEqual(["Import circle: src/kube/a.ts -> src/kube/auth/b.ts -> src/kube/a.ts"]);
  });
});
