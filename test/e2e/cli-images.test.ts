import { expect, test } from "vitest";
import { deployment } from "../stages/resolve/objects.ts";
import { tempDirectory, towline } from "../support/index.ts";

test("a simple report is sorted, and warns when it cannot serve as fixed images", async () => {
  const objects = [deployment("a", { db: "db:2" }), deployment("b", { db: "db:1" })];
  const cwd = await tempDirectory({ "all.yaml": objects.map((one) => JSON.stringify(one)).join("\n---\n") });
  const { stdout, stderr } = await towline("images db --from . --offline --simple --json".split(" "), {
    cwd,
  });
  expect(JSON.parse(stdout).images).toEqual([
    { image: "db", resultImage: "db:1" },
    { image: "db", resultImage: "db:2" },
  ]);
  expect(stderr).toContain("db has 2 results");
});
