import { describe, expect, test } from "vitest";
import { AppBuilder } from "../../../src/apps/build.ts";
import { definePreview } from "../../../src/apps/previews/define.ts";
import { parseConfig } from "../../../src/config/load.ts";
import { configuredEntry } from "../../../src/config/local-reads.ts";
import { slugOf } from "../../../src/formats/preview-tags.ts";
import { mergeContents } from "../../../src/pipeline/catalogue/merge.ts";

const git = "https://git.example.com/acme/shop.git";
const revision = "0123456789abcdef0123456789abcdef01234567";

function load(app: object, preview: object, more: { apps?: object; [key: string]: unknown } = {}) {
  const shop = { source: { git, ref: "main" }, cluster: "dev", ...app, pullRequests: { preview } };
  const sopsKeys = { live: { age: "key" }, test: { age: "key" } };
  return parseConfig(
    { clusters: { dev: {}, live: {} }, sopsKeys, ...more, apps: { shop, ...more.apps } },
    "/etc",
  );
}

function define(app: object, preview: object, { branch = "topic", more = {} } = {}) {
  const config = load(app, preview, more);
  const { apps, previewed } = mergeContents(config);
  const like = previewed.get("shop");
  if (!like) throw new Error("It has no previews.");
  return definePreview(like, { number: 7, branch, revision }, { config, apps });
}

function specOf(...args: Parameters<typeof define>) {
  const defined = define(...args);
  if ("refusal" in defined) throw new Error(defined.refusal);
  return defined.spec;
}

test("lays its own keys over the target that it is like, pinned to the commit", () => {
  const app = {
    installs: [{ helm: { values: { a: 1, b: { app: 1 } }, set: { x: 1 } } }],
    fixedImages: [{ image: "db", resultImage: "db:1", namespace: "shop" }],
    targets: {
      staging: {
        namespace: "shop",
        wait: { health: true },
        installs: { shop: { helm: { values: { b: { like: 1 } }, set: { y: 1 } } } },
      },
      production: { cluster: "live" },
    },
  };
  const helm = {
    values: { b: { tag: "sha-$(pr.revision7)$" }, other: "$(values.a)$" },
    set: { z: "$(pr.number)$" },
  };
  const own = {
    like: "staging",
    wait: { timeout: "1m" },
    labels: { pr: "$(pr.number)$" },
    installs: { shop: { helm } },
  };
  expect(specOf(app, own)).toMatchObject({
    ...{ app: "shop", target: "pr-7", cluster: "dev", namespace: "shop-pr-7", labels: { pr: "7" } },
    source: { url: git, ref: revision },
    wait: { timeoutMs: 60_000, health: true },
    fixedImages: [{ namespace: "shop-pr-7" }],
    installs: [
      {
        recipe: {
          values: { a: 1, b: { app: 1, like: 1, tag: "sha-0123456" }, other: "$(values.a)$" },
          set: { x: 1, y: 1, z: "7" },
        },
      },
    ],
    preview: { number: 7, revision, likeNamespace: "shop", sources: [git] },
  });
});

describe("what is private", () => {
  const valuesFrom = [{ secret: "keys" }, { env: "TOKEN" }, { file: "values.yaml" }];
  const app = {
    ...{
      namespace: "shop",
      decrypt: "live",
      approval: { count: 1 },
      allowRefs: ["*"],
      poll: { source: "1m" },
    },
    replaces: { kind: "Application" },
    rollout: { steps: [{ targets: ["dev"] }] },
    installs: [
      {
        name: "chart",
        namespace: "db",
        helm: { valuesFrom, storageNamespace: "flux" },
        overlay: { namespace: "shop" },
      },
      {
        name: "text",
        template: { valuesFrom, owner: { apiVersion: "v1", kind: "Secret", name: "keys" } },
        substitute: { values: { A: "1" }, from: [{ secret: "keys" }] },
      },
    ],
  };

  test("is not inherited, and nor are safeguards, triggers and other namespaces", () => {
    const spec = specOf(app, {});
    expect(JSON.stringify(spec)).not.toMatch(/keys|TOKEN|values\.yaml|live|flux|"db"/);
    for (const key of ["decrypt", "approval", "allowRefs", "poll", "replaces", "rollout", "previewTemplate"])
      expect(spec).not.toHaveProperty(key);
    expect(spec.installs).toMatchObject([
      { overlays: [{ namespace: "shop-pr-7" }] },
      { substitute: { values: { A: "1" } } },
    ]);
  });

  test("is had where the preview names it, and a worker then reads it", () => {
    const named = { decrypt: "test", installs: { chart: { helm: { valuesFrom: [{ env: "TEST_TOKEN" }] } } } };
    const wanted = { kind: "env", name: "TEST_TOKEN" } as const;
    expect(specOf(app, named)).toMatchObject({
      decrypt: "test",
      installs: [{ recipe: { valuesFrom: [wanted] } }, { recipe: { valuesFrom: [] } }],
    });
    expect(configuredEntry(load(app, named), { app: "shop" }, wanted)).toEqual(wanted);
  });
});

test("reaches only what its definition names, with logins that stay outside its namespace", () => {
  const values = "https://git.example.com/acme/values.git";
  const installs = [
    { name: "a", source: { git: values, ref: "main", secret: "login" } },
    { name: "b", helm: { repo: "oci://registry.example.com/acme", chart: "db" } },
    { name: "c", source: { git, ref: "v1" } },
  ];
  expect(
    specOf({ namespace: "shop", installs }, { sources: ["https://charts.example.com/*"] }),
  ).toMatchObject({
    installs: [
      { source: { ref: "main", secret: { name: "login", namespace: "shop" } } },
      {},
      { source: { ref: "v1" } },
    ],
    preview: {
      sources: [git, values, "oci://registry.example.com/acme/db", "https://charts.example.com/*"],
      logins: ["shop/login"],
    },
  });
});

test("keeps its team's approval, which is a limit on a cluster", () => {
  const more = { teams: { shop: { apps: ["shop"], approval: { count: 2, clusters: ["live"] } } } };
  expect(specOf({}, {}, { more }).approval).toBeUndefined();
  expect(specOf({}, { cluster: "live" }, { more }).approval).toEqual({ count: 2 });
});

test("has a branch's name as it is written only in data", () => {
  const branch = 'Fix/"a",b=$(pr.number)$-tl0pr0revision$&';
  const tag = "$(pr.branch)$";
  const own = {
    namespace: `shop-${tag}`,
    installs: { shop: { helm: { values: { tag }, set: `tag=${tag}` } } },
  };
  const slug = "fix-a-b-pr-number-tl0pr0revision";
  expect(specOf({}, own, { branch })).toMatchObject({
    namespace: `shop-${slug}`,
    installs: [{ recipe: { values: { tag: branch }, set: [`tag=${slug}`] } }],
  });
});

test("makes a DNS label of any branch", () => {
  let seed = 1;
  const next = () => (seed = (seed * 48271) % 2147483647);
  const marks = [..."aZ9-_/. é\n😀$"];
  for (let run = 0; run < 500; run++) {
    const branch = Array.from({ length: next() % 90 }, () => marks[next() % marks.length]).join("");
    expect(slugOf(branch), branch).toMatch(/^[a-z0-9](?:[a-z0-9-]{0,38}[a-z0-9])?$/);
  }
});

test("is refused a name or a namespace that a target has", () => {
  const more = { apps: { db: { source: { git }, cluster: "dev", namespace: "shop-db" } } };
  expect(define({}, { namespace: "shop-$(pr.branch)$" }, { branch: "db", more })).toEqual({
    refusal: "another target has the namespace that it would get",
  });
  expect(define({ targets: { "pr-7": {} } }, {})).toEqual({ refusal: "the app has a target named pr-7" });
  expect(define({}, { namespace: `${"a".repeat(40)}-$(pr.slug)$` }, { branch: "b".repeat(40) })).toEqual({
    refusal: "the name of its namespace would be too long",
  });
});

test("an app with only previews has no target, and none while it has no triggers", () => {
  const { apps, previewed } = mergeContents(load({}, { only: true }));
  expect([[...apps.keys()], [...previewed.keys()]]).toEqual([[], ["shop"]]);
  expect(mergeContents(load({ triggers: [] }, { only: true })).previewed.size).toBe(0);
});

test.each([
  [{ cluster: ["dev", "live"] }, {}, "preview: needs like, with one of: dev, live."],
  [{}, { like: "deb" }, 'preview.like: unknown target "deb"'],
  [{}, { cluster: "life" }, 'preview.cluster: unknown cluster "life"'],
  [{}, { decrypt: "none" }, "SOPS key"],
  [{}, { namespace: "shop" }, "preview.namespace: must differ for each request"],
  [{}, { namespace: "Shop-$(pr.number)$" }, "preview.namespace: is not a valid namespace"],
  [{}, { url: "https://$(pr.numbr)$.example.com" }, 'preview.url: unknown tag "pr.numbr"'],
  [{}, { url: "javascript:alert(1)" }, "preview.url: must be an http"],
  [
    {},
    { source: { git: "https://git.example.com/$(pr.branch)$" } },
    "source.git: cannot have the branch's name",
  ],
  [
    {},
    { installs: { shop: { helm: { valuesFrom: [{ env: "$(pr.slug)$" }] } } } },
    "env: cannot have the branch's name",
  ],
  [
    {},
    { installs: { shop: { source: { git: `${git}x`, ref: "$(pr.branch)$" } } } },
    "which is another repository",
  ],
  [{}, { poll: { source: "1m" } }, 'unknown key "poll"'],
  [{ installs: [{ source: { dir: "own" } }] }, {}, "would let a request's author read /etc/own"],
  [{ source: { oci: "oci://registry.example.com/shop" } }, {}, "needs a git source"],
  [{ cluster: ["dev", "live"] }, { only: true }, "preview.only: is for an app with one cluster"],
])("refuses %j with the preview %j", (app, preview, message) => {
  expect(() => load(app, preview)).toThrow(message);
});

describe("a discovered app", () => {
  function build(preview: object, app: object = {}) {
    const teams = { shop: { sources: ["https://git.example.com/acme/*"] } };
    const discover = { shop: { files: { git }, cluster: "dev", team: "shop", app } };
    const config = parseConfig({ clusters: { dev: {}, live: {} }, teams, discover }, "/etc");
    const keys = { source: { git }, pullRequests: { preview } };
    const [provider] = config.discover.values();
    return new AppBuilder(provider, config).build({ name: "shop", origin: { file: "towline.yaml" }, keys });
  }

  test.each([
    [{ installs: { shop: { helm: { valuesFrom: [{ env: "TOKEN" }] } } } }, "cannot read a worker's disk"],
    [{ cluster: "live" }, "the main config says where this app runs"],
    [{ repository: "https://git.example.com/other/web.git" }, "outside the sources of the team shop"],
  ])("may not have the preview %j", (preview, message) => {
    expect(build(preview, { cluster: "dev" }).problems).toMatchObject([
      { message: expect.stringContaining(message) },
    ]);
  });

  test("keeps its preview under its entry's keys for pull requests", () => {
    const { specs } = build({ only: true }, { pullRequests: { diff: true, preview: { max: 3 } } });
    expect(specs).toMatchObject([{ previewTemplate: { only: true, max: 3 } }]);
  });
});
