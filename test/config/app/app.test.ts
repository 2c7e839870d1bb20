import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseConfig } from "../../../src/config/load.ts";
import { UsageError } from "../../../src/model/errors.ts";
import { AppSpec } from "../../../src/model/spec/spec.ts";

const clusters = { staging: {}, edge: {} };
const source = { git: "https://git.example.com/shop.git", ref: "main", path: "deploy" };

function specsOf(app: object) {
  return parseConfig({ clusters, apps: { shop: app } }, "/etc/towline").apps.get("shop") ?? [];
}

function atEdge(app: object, target: object) {
  return specsOf({ source, ...app, targets: { edge: target } })[0];
}

describe("targets", () => {
  test("an app with only a source waits, prunes and follows the kubeconfig's context", () => {
    const [spec] = specsOf({ source });
    expect(spec).toMatchObject({
      implicitTarget: true,
      installs: [{ name: "shop" }],
      wait: { timeoutMs: 300_000 },
      prune: true,
      rollback: "manual",
    });
    expect(AppSpec.parse(spec)).toEqual(spec);
  });

  test("each cluster of a list is a target", () => {
    expect(specsOf({ source, cluster: ["staging", "edge"] })).toMatchObject([
      { target: "staging", cluster: "staging", implicitTarget: false },
      { target: "edge", cluster: "edge", implicitTarget: false },
    ]);
  });

  test("a target's cluster is its own, else the app's, else its namesake", () => {
    const targets = { blue: { cluster: "edge" }, edge: {} };
    expect(specsOf({ source, cluster: "staging", targets }).map(({ cluster }) => cluster)).toEqual([
      "edge",
      "staging",
    ]);
    expect(specsOf({ source, targets }).map(({ cluster }) => cluster)).toEqual(["edge", "edge"]);
  });

  test("maps merge and lists replace", () => {
    const app = { labels: { team: "shop", tier: "a" }, ignore: [{ paths: ["/a"] }], prune: false };
    expect(atEdge(app, { labels: { tier: "b" }, ignore: [{ paths: ["/b"] }] })).toMatchObject({
      labels: { team: "shop", tier: "b" },
      ignore: [{ paths: ["/b"] }],
      prune: false,
    });
  });

  test("a target turns waiting off or on, and keeps the app's timeout", () => {
    expect(atEdge({ wait: { timeout: "1m" } }, { wait: false })?.wait).toBe(false);
    expect(atEdge({ wait: { timeout: "1h30m" } }, { wait: {} })?.wait).toEqual({ timeoutMs: 5_400_000 });
    expect(atEdge({ wait: false }, { wait: true })?.wait).toEqual({ timeoutMs: 300_000 });
  });

  test("a target overrides just the ref, or switches to another kind of source", () => {
    expect(atEdge({}, { source: { ref: "v2" } })?.source).toEqual({
      kind: "git",
      url: source.git,
      ref: "v2",
      path: "deploy",
    });
    expect(atEdge({}, { source: { dir: "here" } })?.source).toEqual({
      kind: "dir",
      dir: "/etc/towline/here",
      path: "deploy",
    });
  });

  test("installs are overridden by name, and a new kind drops the old one's options", () => {
    const kustomize = { paths: ["base"], buildArgs: ["--reorder none"] };
    const installs = ["web", "db", "cache"].map((name) => ({ name, kustomize }));
    const overrides = { web: { kustomize: { paths: ["edge"] }, namespace: "web" }, db: { manifests: {} } };
    expect(atEdge({ installs }, { installs: overrides })?.installs).toEqual([
      { name: "web", namespace: "web", recipe: { kind: "kustomize", ...kustomize, paths: ["edge"] } },
      { name: "db", recipe: { kind: "manifests", paths: ["."] } },
      { name: "cache", recipe: { kind: "kustomize", ...kustomize } },
    ]);
  });
});

describe("sources", () => {
  test.each([
    ["../shop.git", "/etc/shop.git"],
    ["./odd:name", "/etc/towline/odd:name"],
    ["git@example.com:acme/shop.git", "git@example.com:acme/shop.git"],
    ["file:///srv/shop", "file:///srv/shop"],
  ])("the git location %s is %s", (git, url) => {
    expect(specsOf({ source: { git } })[0]?.source).toEqual({ kind: "git", url, path: "." });
  });

  test.each([
    ["./a//b/", "a/b"],
    ["a/..", "."],
    ["..a", "..a"],
  ])("the path %s is %s", (path, normal) => {
    expect(specsOf({ source: { dir: ".", path } })[0]?.source?.path).toBe(normal);
  });

  test("an app needs none if each install has its own", () => {
    expect(specsOf({ installs: [{ source }] })[0]).not.toHaveProperty("source");
  });
});

test.each([
  [{ source: undefined }, "apps.shop: needs a source"],
  [{ source: { git: "x", dir: "y" } }, "needs exactly one of: git, dir"],
  [{ source: { dir: ".", ref: "main" } }, "source.ref: only a git source has a ref"],
  [{ source: { dir: ".", path: "a/../../b" } }, "source.path: leaves the source"],
  [{ source: { git: "--upload-pack=x" } }, 'must not begin with "-"'],
  [{ cluster: "stagin" }, 'unknown cluster "stagin". Did you mean "staging"?'],
  [{ targets: { blue: {} } }, "targets.blue: needs a cluster"],
  [{ targets: {} }, "must have a target"],
  [{ cluster: ["edge"], targets: { edge: {} } }, "a list makes targets"],
  [{ targets: { edge: { installs: { shp: {} } } } }, 'unknown install "shp". Did you mean "shop"?'],
  [{ targets: { edge: { installs: [] } } }, "must be a map by install name"],
  [{ installs: [{}, {}] }, 'installs[1]: another install is named "shop"'],
  [{ installs: [{ manifests: {}, kustomize: {} }] }, "has both manifests and kustomize"],
  [{ installs: [{ manifests: { paths: ["/etc"] } }] }, "must be relative"],
  [{ namespace: "Shop" }, "not a valid namespace"],
  [{ labels: { "towline.dev/app": "x" } }, "Towline's own prefix"],
  [{ labels: { team: "a b" } }, "not a valid label value"],
  [{ wait: { timeout: 300 } }, "must be a duration with a unit"],
  [{ wait: { timeout: "5 parsecs" } }, "must be a duration with a unit"],
  [{ rollback: "always" }, "must be one of: manual, onFailure"],
  [{ ignore: [{ paths: ["spec.replicas"] }] }, "must be a JSON pointer"],
  [{ images: [{ image: "web", range: "one" }] }, "not a version range"],
  [{ images: [{ image: "web", filter: "newest()" }] }, "not a valid filter"],
  [{ dependsOn: ["db"] }, 'unknown app "db"'],
  [{ dependsOn: ["constructor"] }, 'unknown app "constructor"'],
])("refuses %j", (app, message) => {
  expect(() => specsOf({ source, ...app })).toThrow(message);
});

test("names the apps of a dependency cycle", () => {
  const needs = (app: string) => ({ source, dependsOn: [app] });
  const apps = { shop: needs("a"), a: needs("b"), b: needs("a") };
  expect(() => parseConfig({ apps }, "/")).toThrow("apps.b.dependsOn[0]: makes a cycle: a -> b -> a.");
});

test("any value for any key of an app gives valid specs or a usage error", () => {
  const keys = [
    "source",
    "installs",
    "targets",
    "cluster",
    "labels",
    "wait",
    "dependsOn",
    "images",
    "ignore",
  ];
  const app = fc.dictionary(fc.constantFrom(...keys), fc.jsonValue({ maxDepth: 3 }), { maxKeys: 2 });
  fc.assert(
    fc.property(app, (settings) => {
      try {
        for (const spec of specsOf({ source, ...settings })) AppSpec.parse(spec);
      } catch (error) {
        expect(error).toBeInstanceOf(UsageError);
      }
    }),
    { seed: 1, numRuns: 500 },
  );
});
