import { expect, test } from "vitest";
import { parseConfig } from "../../../src/config/load.ts";
import { stepIndexOf } from "../../../src/model/spec/rollout.ts";

function specs(targets, steps, more = {}) {
  const app = {
    source: { git: "https://git.example.com/shop", ref: "main" },
    cluster: "c",
    targets,
    ...more,
  };
  return parseConfig({ clusters: { c: {} }, apps: { shop: { ...app, rollout: { steps } } } }, "/").apps.get(
    "shop",
  );
}
const both = [{ targets: ["a"] }, { targets: ["b"] }];

test("a target is in the first step that matches it, or in none", () => {
  const built = specs(
    { e1: {}, e2: {}, dev: { source: { ref: "dev" }, approval: false } },
    [{ targets: ["e1"] }, { targets: ["e*"] }],
    { approval: {} },
  );
  expect(built.map(stepIndexOf)).toEqual([0, 1, -1]);
  expect(built.map(({ approval }) => approval)).toEqual([{ count: 1 }, { count: 1 }, undefined]);
});

test.each([
  [{ a: {}, b: { source: { ref: "stable" } } }, both, "a and b follow different refs"],
  [{ a: {}, b: { source: { git: "https://git.example.com/fork" } } }, both, "a and b follow different refs"],
  [{ a: {}, production: {} }, [{ targets: ["a", "prod"] }], 'has no target "prod"'],
  [{ a: {}, b: {} }, [{ targets: ["*"] }, { targets: ["b"] }], "steps[1].targets: matches no target"],
])("%j with %j is refused", (targets, steps, message) => {
  expect(() => specs(targets, steps)).toThrow(message);
});

test("targets may have different paths, but not different versions of a chart", () => {
  expect(specs({ a: {}, b: { source: { path: "b" } } }, both)).toHaveLength(2);
  const installs = [{ name: "web", helm: { chart: "oci://registry.example.com/web", version: "1.x" } }];
  const b = { installs: { web: { helm: { version: "2.x" } } } };
  expect(() => specs({ a: {}, b }, both, { installs })).toThrow("chart versions");
});
