import { expect, test } from "vitest";
import { parseConfig } from "../../../src/config/load.ts";

function recipes(helm: object, override: object = {}) {
  const targets = { a: {}, b: { installs: { web: { helm: override } } } };
  const config = { clusters: { a: {}, b: {} }, apps: { web: { installs: [{ helm }], targets } } };
  return (parseConfig(config, "/").apps.get("web") ?? []).map(({ installs }) => installs[0]?.recipe);
}

test("a remote chart needs no source, and a target's maps merge while its lists replace", () => {
  const base = { chart: "oci://r.test/web", version: "^1", values: { a: { b: 1, c: 2 } }, set: { x: 1 } };
  expect(recipes(base, { version: "2.0.0", values: { a: { c: null } }, set: { y: 2 } })).toMatchObject([
    base,
    { version: "2.0.0", values: { a: { b: 1, c: null } }, set: { x: 1, y: 2 } },
  ]);
  expect(recipes({ ...base, set: ["x=1"] }, { set: "y=2" })[1]).toMatchObject({ set: ["y=2"] });
});

test.each([
  [{ chart: "web" }, "needs a source"],
  [{ chart: "oci://r.test/web", valuesFiles: ["a.yaml"] }, "needs a source"],
  [{ repo: "https://r.test" }, "chart must be the name"],
  [{ repo: "stable", chart: "web" }, "must be a URL"],
  [{ chart: "web", version: "1.0.0" }, "no version to choose"],
  [{ chart: "https://r.test/web-1.0.0.tgz" }, "Give the repository as repo"],
  [{ chart: "oci://r.test/web", version: 1.1 }, "Put it in quotes"],
])("refuses %j", (helm, message) => {
  expect(() => recipes(helm)).toThrow(message);
});
