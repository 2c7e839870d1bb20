import { applyPatch } from "diff";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { writeYaml } from "../../../../src/formats/yaml/yaml.ts";
import type { JsonMap } from "../../../../src/model/json.ts";
import { diffObject } from "../../../../src/stages/apply/diff/diff.ts";

const object = (kind: string, rest: JsonMap, metadata: JsonMap = {}) => ({
  apiVersion: "v1",
  ...rest,
  kind,
  metadata: { name: "web", namespace: "shop", ...metadata },
});
const changes = (diff: string) => diff.split("\n").filter((line) => /^[-+](?![-+]{2} )/.test(line));
const numbered = (count: number, stem: string) =>
  Array.from({ length: count }, (_, index) => `${stem}${index}`);

describe("an object's diff", () => {
  it("is unified YAML", () => {
    expect(
      diffObject(object("ConfigMap", { data: { a: "x" } }), object("ConfigMap", { data: { a: "z" } })),
    ).toBe(
      `--- ConfigMap shop/web (live)
+++ ConfigMap shop/web (deployed)
@@ -1,6 +1,6 @@
 apiVersion: v1
 data:
-  a: x
+  a: z
 kind: ConfigMap
 metadata:
   name: web
`,
    );
  });

  it("shows a whole object that is created or pruned", () => {
    expect(diffObject(undefined, object("Pod", {}))).toContain("@@ -0,0 +1,5 @@\n+apiVersion: v1\n");
    expect(diffObject(object("Pod", {}), undefined)).toContain("@@ -1,5 +0,0 @@\n-apiVersion: v1\n");
  });

  it("is empty when only bookkeeping, status or the order of keys differs", () => {
    const annotations = {
      "towline.dev/fence": "1",
      "kubectl.kubernetes.io/last-applied-configuration": "{}",
    };
    const noise = {
      uid: "u",
      resourceVersion: "2",
      generation: 3,
      creationTimestamp: "t",
      managedFields: [{}],
    };
    const live = object(
      "Pod",
      { spec: { a: 1, b: 2 }, status: {} },
      { ...noise, annotations, labels: { "towline.dev/app": "a" } },
    );
    expect(diffObject(live, object("Pod", { spec: { b: 2, a: 1 } }))).toBe("");
  });

  it("shows a change to the prune annotation", () => {
    const kept = object("Pod", {}, { annotations: { "towline.dev/prune": "disabled" } });
    expect(diffObject(object("Pod", {}), kept)).toContain("+    towline.dev/prune: disabled");
  });

  it("shows which keys of a Secret change, and no value", () => {
    const annotations = { "kubectl.kubernetes.io/last-applied-configuration": "tulip" };
    const live = object(
      "Secret",
      { data: { same: btoa("tulip"), changed: btoa("rose"), gone: "eA==" } },
      { annotations },
    );
    const diff = diffObject(
      live,
      object("Secret", { stringData: { same: "tulip", changed: "lily", pin: 7351902846 } }),
    );
    expect(changes(diff).sort()).toEqual([
      '+  changed: "*** (after)"',
      '+  pin: "***"',
      '-  changed: "*** (before)"',
      '-  gone: "***"',
    ]);
    expect(diff + diffObject(live, undefined)).not.toMatch(/tulip|dHVsaXA|lily|cm9zZQ|7351902846/);
    expect(diffObject(undefined, object("Secret", { stringData: "tulip" }))).not.toContain("tulip");
  });

  it("is a patch that turns the one into the other", () => {
    const items = fc.array(fc.constantFrom("a", "b", "c", "two\nlines"), { maxLength: 30 });
    const patches = (a: string[], b: string[]) => {
      const [live, next] = [object("Thing", { items: a }), object("Thing", { items: b })];
      expect(applyPatch(writeYaml(live), diffObject(live, next))).toBe(writeYaml(next));
    };
    fc.assert(fc.property(items, items, patches), { seed: 1 });
    patches(["first", ...numbered(1500, "a"), "last"], ["first", ...numbered(1500, "b"), "last"]);
  });

  it("stays small for a huge object, and says what it leaves out", () => {
    const items = numbered(12_000, "a description that is as long as those in a large definition ");
    const live = object("Thing", { items });
    expect(changes(diffObject(live, object("Thing", { items: items.with(6000, "x") })))).toHaveLength(2);
    const rewritten = diffObject(live, object("Thing", { items: items.toReversed() }));
    expect(rewritten.length).toBeLessThan(110_000);
    expect(rewritten).toMatch(/\d+ more lines are not shown\n$/);
    expect(diffObject(undefined, object("Thing", { a: "x".repeat(50_000) }))).toContain(
      "+(a line of 50003 characters)",
    );
  });
});
