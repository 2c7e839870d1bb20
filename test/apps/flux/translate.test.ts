import fc from "fast-check";
import { expect, test } from "vitest";
import { AppBuilder } from "../../../src/apps/build.ts";
import { appsInCycles } from "../../../src/apps/cycles.ts";
import { toTranslation } from "../../../src/apps/flux/findings.ts";
import { markersIn } from "../../../src/apps/flux/images/markers.ts";
import { addOrder } from "../../../src/apps/flux/order.ts";
import { findRoot } from "../../../src/apps/flux/root.ts";
import { translateRound } from "../../../src/apps/flux/round.ts";
import { originsOf } from "../../../src/apps/flux/sources.ts";
import { fitName } from "../../../src/apps/nested/names.ts";
import { Nest } from "../../../src/apps/nested/nesting.ts";
import { parseConfig } from "../../../src/config/load.ts";
import { AppName } from "../../../src/config/schema/names.ts";
import { fluxIn, ownSource } from "./resources.ts";

const git = "https://git.example.com/acme/fleet.git";
const config = parseConfig({ discover: { fleet: { flux: { git, ref: "main", path: "cluster" } } } }, "/");
const provider = config.discover.get("fleet");
const { ks, hr, resource } = fluxIn("shop");
const root = "ks.flux-system.flux-system";

/** `within` has what other apps than the root render, outer ones first. Every definition must pass the config's rules. */
async function translate(documents: object[], within: Record<string, object[]> = {}, version?: string) {
  const sources = Object.entries({ [root]: documents, ...within }).map(([name, bodies]) => ({
    name,
    within: name === root ? [] : [root],
    rendering: { resources: bodies.map((body) => ({ body, file: "all.yaml" })), settings: {}, secrets: [] },
  }));
  const nest = new Nest(sources as never, undefined as never);
  const survey = { provider, config, repository: { directories: ["web"] } };
  const round = await translateRound(survey as never, nest, findRoot(provider, nest.resources), { version });
  addOrder(round, (name) => name !== root);
  const { apps, problems } = toTranslation(round);
  const builder = new AppBuilder(provider, config);
  const built = new Map(apps.map((app) => [app.name, builder.build(app)]));
  expect([...built.values()].flatMap((one) => one.problems)).toEqual([]);
  const byName = Object.fromEntries(apps.map((app) => [app.name.replace(".shop.", "."), app]));
  const keys = Object.fromEntries(Object.entries(byName).map(([name, app]) => [name, app.keys]));
  return { apps: byName, keys, problems, built };
}

test("a plain Kustomization gives a short definition", async () => {
  expect((await translate([ks("web")])).keys["ks.web"]).toEqual({
    namespace: "shop",
    source: { git, ref: "main", ignore: true, submodules: false, path: "web" },
    installs: [{ kustomize: { generate: true, buildArgs: ["--load-restrictor=LoadRestrictionsNone"] } }],
    wait: false,
    allowEmpty: true,
    poll: { source: "1m" },
    drift: { every: "10m", correct: true },
    replaces: { kind: "Kustomization", namespace: "shop", name: "web" },
  });
});

const shopRule = {
  apiVersion: "example.com/v1",
  kind: "Shop",
  current: "status.open",
  failed: "status.shut",
};

test.each([
  [{ wait: true }, { wait: { timeout: "570s" } }],
  [{ healthChecks: [{ kind: "Deployment", name: "web" }], timeout: "1h" }, { wait: { timeout: "1h" } }],
  [{ healthChecks: [{ kind: "HelmRelease", name: "web" }] }, { wait: false }],
  [
    { wait: true, healthCheckExprs: [shopRule] },
    { readiness: [{ group: "example.com", kind: "Shop", healthy: "status.open", degraded: "status.shut" }] },
  ],
  [
    { prune: false, force: true, path: "/../web/" },
    { prune: false, force: true, source: { path: "web" } },
  ],
  [{ decryption: { provider: "sops", secretRef: { name: "key" } } }, { decrypt: { secret: "key" } }],
  [
    { ignore: [{ paths: ["/spec/replicas"], target: { kind: "Deployment" } }] },
    { ignore: [{ group: "*", kind: "Deployment", paths: ["/spec/replicas"] }] },
  ],
  [
    {
      validation: "client",
      images: null,
      patchesJson6902: [{ target: { name: "a" }, patch: [{ op: "add", value: null }] }],
    },
    {
      installs: [{ overlay: { patches: [{ target: { name: "a" }, patch: '[{"op":"add","value":null}]' }] } }],
    },
  ],
])("a Kustomization with %j", async (spec, expected) => {
  expect((await translate([ks("web", spec)])).keys["ks.web"]).toMatchObject(expected);
});

const long = "a".repeat(54);

test.each([
  [{}, {}, { helm: { release: "web", crds: "create" } }],
  [
    { targetNamespace: "live" },
    { namespace: "shop" },
    { namespace: "live", helm: { release: "live-web", storageNamespace: "shop" } },
  ],
  [{ releaseName: long }, {}, { helm: { release: `${"a".repeat(40)}-a3f01b693925` } }],
  [{ install: { skipCRDs: true, disableWait: true } }, { wait: false }, { helm: { crds: "skip" } }],
  [
    { timeout: "2m", upgrade: { timeout: "9m", remediation: { retries: 2 } } },
    { wait: { timeout: "9m" }, rollback: "onFailure" },
    {},
  ],
  [{ driftDetection: { mode: "enabled" } }, { drift: { every: "10m", correct: true } }, {}],
  [
    {
      values: { a: null },
      valuesFrom: [{ kind: "Secret", name: "db", valuesKey: "word", targetPath: "db.word", optional: true }],
    },
    {},
    {
      helm: {
        values: { a: null },
        valuesFrom: [{ secret: "db", key: "word", set: "db.word", optional: true }],
      },
    },
  ],
  [
    {
      chart: {
        spec: {
          chart: "charts/web",
          sourceRef: ownSource,
          reconcileStrategy: "Revision",
          valuesFiles: ["./live.yaml"],
        },
      },
    },
    { source: { git, path: "charts/web" } },
    { helm: { defaultValuesFiles: ["../../live.yaml"], versionSuffix: "revision.1" } },
  ],
  [
    {
      chart: { spec: { chart: "web", version: "^1", sourceRef: { kind: "HelmRepository", name: "charts" } } },
    },
    { poll: { source: "2m" } },
    {
      helm: {
        repo: "https://charts.example.com",
        chart: "web",
        version: "^1",
        secret: { name: "login", namespace: "shop" },
      },
    },
  ],
  [
    { chartRef: { kind: "OCIRepository", name: "web" } },
    {},
    { helm: { chart: "oci://registry.example.com/web", version: "1.x", versionSuffix: "revision" } },
  ],
  [
    { chartRef: { kind: "HelmChart", name: "web" } },
    {},
    { helm: { chart: "web", defaultValuesFiles: ["$chart/live.yaml"] } },
  ],
  [
    { chartRef: { kind: "ExternalArtifact", name: "web" } },
    { source: { path: "web", compose: { parts: { chart: { range: "1.x" } } } } },
    {},
  ],
])("a HelmRelease with %j", async (spec, app, install) => {
  const sourceRef = { kind: "HelmRepository", name: "charts" };
  const { keys } = await translate([
    hr("web", spec),
    resource("HelmRepository", "charts", {
      url: "https://charts.example.com",
      interval: "2m",
      secretRef: { name: "login" },
    }),
    resource("OCIRepository", "web", { url: "oci://registry.example.com/web", ref: { semver: "1.x" } }),
    resource("HelmChart", "web", { chart: "web", sourceRef, valuesFiles: ["live.yaml"] }),
    resource("ArtifactGenerator", "all", {
      sources: [
        { alias: "chart", kind: "OCIRepository", name: "web" },
        { alias: "unused", kind: "Bucket", name: "b" },
      ],
      artifacts: [{ name: "web", copy: [{ from: "@chart/", to: "@artifact/" }] }],
    }),
  ]);
  expect(keys["hr.web"]).toMatchObject({ ...app, installs: [install] });
});

test("a release is neither rolled back nor corrected unless Flux would do that", async () => {
  const upgrade = { strategy: { name: "RetryOnFailure" }, remediation: { retries: 3 }, force: true };
  const { keys } = await translate([hr("web", { upgrade })]);
  expect(["rollback", "drift", "force"].filter((key) => key in keys["hr.web"])).toEqual([]);
});

const other = "https://git.example.com/acme/web.git";

test.each([
  [
    { url: other, secretRef: { name: "login" } },
    { git: other, ref: "refs/heads/master", secret: { name: "login", namespace: "shop" } },
  ],
  [
    { url: other, ref: { branch: "b", tag: "t", semver: "1.x" } },
    { git: other, range: "1.x" },
  ],
  [
    { url: other, ref: { semver: "1.x", commit: "abc1234" }, ignore: "/*" },
    { git: other, ref: "abc1234", ignore: "/*" },
  ],
  [
    {
      url: "ssh://git@git.example.com/acme/fleet",
      ref: { name: "refs/heads/main" },
      secretRef: { name: "login" },
    },
    { git, ref: "main" },
  ],
])("a GitRepository with %j", async (spec, source) => {
  const sourceRef = { kind: "GitRepository", name: "code" };
  const { keys } = await translate([ks("web", { sourceRef }), resource("GitRepository", "code", spec)]);
  expect(keys["ks.web"].source).toEqual({ ignore: true, submodules: false, path: "web", ...source });
});

test("a GitRepository that includes another is composed, and its files can be traced back", async () => {
  const include = [{ repository: { name: "base" }, fromPath: "./deploy", toPath: "vendor/base" }];
  const { keys } = await translate([
    ks("web", { sourceRef: { kind: "GitRepository", name: "code" } }),
    resource("GitRepository", "code", { url: git, include }),
    resource("GitRepository", "base", { url: other }),
  ]);
  const origins = (file: string) =>
    originsOf(keys["ks.web"].source, file).map(({ part, file }) => [part.git, file]);
  expect(origins("vendor/base/a.yaml")[0]).toEqual([other, "deploy/a.yaml"]);
  expect(origins("web/a.yaml")).toEqual([[git, "web/a.yaml"]]);
});

const using = (name: string) => ({ sourceRef: { kind: "GitRepository", name } });

test.each([
  [[ks("web", { novelty: 1 })], /^Kustomization shop\/web: spec: unknown key "novelty"/, false],
  [[ks("web", { novelty: 1, serviceAccountName: "a:b" })], /spec\.serviceAccountName: must be/, true],
  [[ks("web", { kubeConfig: { secretRef: { name: "edge" } } })], /spec\.kubeConfig/, true],
  [
    [ks("web", using("code")), resource("GitRepository", "code", { url: other, verify: {} })],
    /^GitRepository shop\/code: spec\.verify/,
    true,
  ],
  [[ks("web", { sourceRef: { kind: "Bucket", name: "b" } })], /kind Bucket/, false],
  [
    [ks("web", { sourceRef: { kind: "OCIRepository", name: "b" } })],
    /no app renders the OCIRepository shop\/b/,
    false,
  ],
  [[ks("mail", using("nowhere"))], /the discovered repository has no mail/, false],
  [[ks("web", using("nowhere")), ks("unread")], /shop\/unread, which cannot be read, may define it/, false],
  [[ks("web"), ks("web", { prune: false })], /defined otherwise/, false],
  [[ks("web", { decryption: { provider: "sops" } })], /discover\.fleet\.app\.decrypt/, false],
  [[{ ...ks("web"), apiVersion: "kustomize.toolkit.fluxcd.io/v3" }], /apiVersion/, false],
  [
    [hr("web", { upgrade: { preserveValues: true } })],
    /spec\.upgrade\.preserveValues: Towline deploys/,
    false,
  ],
  [[hr("web", { test: { enable: true } })], /no Helm tests/, false],
  [[hr("web"), resource("FluxInstance", "flux", { cluster: { multitenant: true } })], /multitenant/, true],
])("what cannot be honoured sets aside its app alone: %#", async (documents, message, bars) => {
  const { problems, apps } = await translate(documents);
  expect(problems).toMatchObject([{ message: expect.stringMatching(message), bars }]);
  expect(Object.values(apps).map(({ name }) => name)).not.toContain(problems[0]?.app);
});

test("a git source that nothing defines is the discovered repository", async () => {
  expect((await translate([ks("web", using("nowhere"))])).keys["ks.web"].source).toMatchObject({
    git,
    ref: "main",
  });
});

test("what a Kustomization says about confinement, suspension and deletion holds for the apps within it", async () => {
  const { problems, keys, apps } = await translate(
    [
      ks("tenant", { kubeConfig: {} }),
      ks("paused", { suspend: true }),
      ks("kept", { prune: false }),
      ks("plain"),
    ],
    {
      "ks.shop.tenant": [hr("a")],
      "ks.shop.paused": [hr("b")],
      "ks.shop.kept": [hr("c")],
      "ks.shop.plain": [hr("d")],
    },
  );
  expect(problems).toMatchObject([
    { app: "ks.shop.tenant", bars: true },
    { app: "hr.shop.a", bars: true },
  ]);
  expect([keys["ks.paused"].triggers, keys["ks.paused"].drift, keys["hr.b"].triggers]).toEqual([
    [],
    undefined,
    [],
  ]);
  expect(["hr.c", "hr.d"].map((name) => apps[name]?.keepsObjects)).toEqual([true, false]);
});

const verified = resource("GitRepository", "code", { url: other, verify: {} });
const generated = { sourceRef: { kind: "ExternalArtifact", name: "web" } };
const generator = resource("ArtifactGenerator", "all", {
  sources: [{ alias: "code", kind: "GitRepository", name: "code" }],
  artifacts: [{ name: "web", copy: [{ from: "@code/", to: "@artifact/" }] }],
});
const patched = (patch: string, kind: string) =>
  resource("FluxInstance", "flux", { kustomize: { patches: [{ target: { kind }, patch }] } });
const flagged = (flag: string) => patched(`- op: add\n  path: /args/-\n  value: ${flag}\n`, "Deployment");
const flux2 = { spec: { chart: "flux2", sourceRef: ownSource } };

test.each([
  [[ks("web", { ...using("code"), novelty: 1 }), verified], /spec\.verify/],
  [[ks("web", { ...generated, novelty: 1 }), generator, verified], /spec\.verify/],
  [[ks("web"), ks("web", { serviceAccountName: "tenant" })], /serviceAccountName/],
  [[ks("web", { suspend: true, novelty: 1 })], /novelty/],
  [[ks("web"), flagged("--default-service-account=$NAME")], /service account/],
  [[ks("web"), hr("flux", { chart: flux2, values: { multitenancy: { enabled: true } } })], /multitenant/],
  [[ks("web"), flagged("--no-cross-namespace-refs=true")], /spec\.sourceRef: .*another namespace/],
  [[ks("web"), patched("- op: add\n  path: /spec/postBuild\n  value: {}", "Kustomization")], /root/],
])("a limit or a suspension stops the last good definition too: %#", async (documents, message) => {
  const { problems } = await translate(documents);
  expect(problems.find(({ app }) => app === "ks.shop.web")?.bars).toBe(true);
  expect(problems.map((one) => one.message).join()).toMatch(message);
});

const secretRef = { name: "keys" };
const secret = { name: "keys", namespace: "shop" };
const signed = (kind: string, url: string, verify: object = {}) =>
  resource(kind, "code", { url, verify: { secretRef, ...verify } });
const registry = "oci://registry.example.com/acme/web";
const signedChart = {
  spec: { chart: "web", sourceRef: { kind: "HelmRepository", name: "code" }, verify: { secretRef } },
};

test.each([
  [
    [ks("web", using("code")), signed("GitRepository", other)],
    { source: { verify: { secret, signed: "commit" } } },
  ],
  [
    [ks("web", using("code")), signed("GitRepository", other, { mode: "TagAndHEAD" })],
    { source: { verify: { secret, signed: "both" } } },
  ],
  [
    [
      ks("web", { sourceRef: { kind: "OCIRepository", name: "code" } }),
      signed("OCIRepository", registry, { provider: "cosign" }),
    ],
    { source: { verify: { secret } } },
  ],
  [
    [
      hr("web", { chart: undefined, chartRef: { kind: "OCIRepository", name: "code" } }),
      signed("OCIRepository", registry),
    ],
    { installs: [{ helm: { verify: { secret } } }] },
  ],
  [
    [hr("web", { chart: signedChart }), resource("HelmRepository", "code", { url: registry, type: "oci" })],
    { installs: [{ helm: { verify: { secret } } }] },
  ],
])("verify is translated: %#", async (documents, expected) => {
  const { keys } = await translate(documents);
  expect(keys["ks.web"] ?? keys["hr.web"]).toMatchObject(expected);
});

test.each([
  [[ks("web", { ...using("code"), novelty: 1 }), signed("GitRepository", other)], /novelty/],
  [[ks("web", using("code")), signed("GitRepository", git)], /Give its keys as verify in discover\.fleet/],
  [
    [
      ks("web", { sourceRef: { kind: "OCIRepository", name: "code" } }),
      signed("OCIRepository", registry, { provider: "notation" }),
    ],
    /only with cosign/,
  ],
  [
    [
      hr("web", { chart: signedChart }),
      resource("HelmRepository", "code", { url: "https://charts.example.com" }),
    ],
    /only a chart in an OCI registry/,
  ],
])("an app that cannot be verified is not deployed as it last was: %#", async (documents, message) => {
  expect((await translate(documents)).problems).toMatchObject([
    { message: expect.stringMatching(message), bars: true },
  ]);
});

test("an app runs as its own account, else the default one, else that of the app that it comes from", async () => {
  const accounts = async (...args: Parameters<typeof translate>) => {
    const { apps } = await translate(...args);
    const entries = Object.entries(apps).filter(([name]) => name !== root);
    return Object.fromEntries(entries.map(([name, { limits }]) => [name, limits?.[0]?.serviceAccount?.name]));
  };
  const itself = { serviceAccountName: "kustomize-controller" };
  const tenant = ks("tenant", { serviceAccountName: "dev" });
  const documents = [tenant, ks("web"), ks("fake", itself), fluxIn("flux-system").ks("real", itself)];
  const usual = { "ks.tenant": "dev", "ks.fake": "kustomize-controller", "ks.flux-system.real": undefined };
  // What a tenant says of Flux itself counts for nothing.
  const within = {
    "ks.shop.tenant": [hr("a"), resource("FluxInstance", "own", { cluster: { multitenant: true } })],
  };
  expect(await accounts(documents, within)).toEqual({ ...usual, "ks.web": undefined, "hr.a": "dev" });
  const locked = [...documents, flagged("--default-service-account=nobody")];
  expect(await accounts(locked, within)).toEqual({ ...usual, "ks.web": "nobody", "hr.a": "nobody" });
});

test("a tenant logs in with the Secret of a source that it is given, and not of one that it defines", async () => {
  const code = (name: string) => resource("GitRepository", name, { url: other, secretRef: { name } });
  const { apps } = await translate(
    [
      ks("tenant", { serviceAccountName: "dev", ...using("given") }),
      code("given"),
      flagged("--no-remote-bases=true"),
    ],
    { "ks.shop.tenant": [ks("web", using("own")), code("own")] },
  );
  expect(apps["ks.tenant"]?.limits).toMatchObject([{ logins: ["shop/given"] }, { remoteBases: false }]);
  expect(apps["ks.web"]?.limits?.[0]?.logins).toEqual([]);
});

test("patches that only tune Flux are no problem", async () => {
  const local = [ks("web", using("code")), resource("GitRepository", "code", { url: other })];
  for (const instance of [
    flagged("--no-cross-namespace-refs=true"),
    flagged("--concurrent=9 # --default-service-account=default"),
    patched("- op: add\n  path: /spec/provider\n  value: github", "GitRepository"),
  ])
    expect((await translate([...local, instance])).problems).toEqual([]);
});

test("confinement holds for an app that is found before the one that it comes from", async () => {
  const { apps } = await translate([ks("teams")], {
    "ks.shop.tenant": [hr("a")],
    "ks.shop.teams": [ks("tenant", { serviceAccountName: "t" })],
  });
  expect(apps["hr.a"]?.limits).toMatchObject([{ serviceAccount: { name: "t" } }]);
});

test("nothing that a suspension keeps from Flux is deployed unasked", async () => {
  const annotations = { "source.extensions.fluxcd.io/reconcile": "Disabled" };
  const { keys } = await translate(
    [
      ...[ks("faulty", { suspend: true, novelty: 1 }), ks("sources", { suspend: true }), ks("plain")],
      ks("web", generated),
      { ...generator, metadata: { ...generator.metadata, annotations } },
      resource("GitRepository", "code", { url: other }),
      hr("b", { chartRef: { kind: "OCIRepository", name: "b" } }),
    ],
    {
      "ks.shop.faulty": [hr("a")],
      "ks.shop.sources": [resource("OCIRepository", "b", { url: "oci://registry.example.com/b" })],
    },
  );
  const triggers = ["hr.a", "hr.b", "ks.web", "ks.plain"].map((name) => keys[name].triggers);
  expect(triggers).toEqual([[], [], [], undefined]);
});

test("an unset variable is empty only where git shows a Flux before 2.9", async () => {
  const web = ks("web", { postBuild: { substitute: { A: "a" } } });
  const unset = async (version?: string, ...more: object[]) =>
    (await translate([web, ...more], {}, version)).keys["ks.web"].installs[0].substitute.unset;
  const instance = (version: string) => resource("FluxInstance", "flux", { distribution: { version } });
  expect([await unset("v2.8.8"), await unset(undefined, instance("2.7.x"))]).toEqual(["empty", "empty"]);
  expect([await unset("v2.10.0"), await unset(), await unset(undefined, instance("2.x"))]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
});

test("a dependency also means the apps that Flux would have waited for", async () => {
  const dependsOn = ["waits", "checks", "neither"].map((name) => ({ name }));
  const healthChecks = [{ kind: "HelmRelease", name: "b" }];
  const { keys } = await translate(
    [ks("web", { dependsOn }), ks("waits", { wait: true }), ks("checks", { healthChecks }), ks("neither")],
    {
      "ks.shop.waits": [hr("a")],
      "ks.shop.checks": [hr("b"), hr("c")],
      "ks.shop.neither": [hr("d")],
    },
  );
  expect(keys["ks.web"].dependsOn).toEqual([
    "hr.shop.a",
    "hr.shop.b",
    "ks.shop.checks",
    "ks.shop.neither",
    "ks.shop.waits",
  ]);
  expect(keys["hr.a"].dependsOn).toEqual(["ks.shop.waits"]);
});

test("makes no cycle where dependsOn has none", async () => {
  const app = fc.record({
    rank: fc.nat(9),
    parent: fc.nat(),
    wait: fc.boolean(),
    needs: fc.array(fc.nat(5), { maxLength: 3 }),
  });
  const property = fc.asyncProperty(fc.array(app, { minLength: 6, maxLength: 6 }), async (all) => {
    const rendered = all.map((): object[] => []);
    const top: object[] = [];
    for (const [at, { rank, parent, wait, needs }] of all.entries()) {
      const dependsOn = needs.filter((one) => all[one].rank < rank).map((one) => ({ name: `k${one}` }));
      (parent % (at + 1) === at ? top : rendered[parent % (at + 1)]).push(ks(`k${at}`, { wait, dependsOn }));
    }
    const { built } = await translate(
      top,
      Object.fromEntries(rendered.map((one, at) => [`ks.shop.k${at}`, one])),
    );
    expect([built.size, appsInCycles(built).size]).toEqual([7, 0]);
  });
  await fc.assert(property, { seed: 16, numRuns: 40 });
});

test("any two texts give valid names that differ", () => {
  const text = fc.string({ unit: fc.constantFrom(..."aZ0.-_é"), maxLength: 80, size: "max" });
  const property = fc.property(text, text, (one, two) => {
    expect(AppName.parse(fitName(one)) === fitName(two)).toBe(one === two);
  });
  fc.assert(property, { seed: 16 });
});

test("finds markers whatever the line ends", () => {
  const text = `kind: Deployment\nmetadata:\n  name: web\nimage: "web:1.2" # {"$imagepolicy": "a:b"}\n---\ntag: 1.3@sha256:00 #{"$imagepolicy":"a:c:tag"}\nname: web # {"$imagepolicy": "a:c:name"}\n# tag: 1 # {"$imagepolicy": "a:c:tag"}\n`;
  for (const spelled of [text, text.replaceAll("\n", "\r"), `\ufeff${text.replaceAll("\n", "\r\n")}`])
    expect(markersIn("a.yaml", Buffer.from(spelled))).toMatchObject([
      { line: 4, policy: { namespace: "a", name: "b" }, version: "1.2", kind: "Deployment", name: "web" },
      { line: 6, policy: { name: "c" }, version: "1.3", kind: undefined },
    ]);
});

test("a marker counts only as a comment on a value, as in Flux", () => {
  const marker = (part = "") => `# {"$imagepolicy": "a:b${part}"}`;
  const text = [
    ...["---", "---", '"kind": ConfigMap', "metadata: { name: web }", "data:", "  values.yaml: |"],
    `    tag: 1.0.0 ${marker(":tag")}`,
    `  map: ${marker()}`,
    `    other: 1.0.0 ${marker(":other")}`,
    `    tag: &tag 1.10 ${marker(":tag")}`,
  ].join("\n");
  expect(markersIn("a.yaml", Buffer.from(text))).toMatchObject([
    { line: 10, version: "1.10", kind: "ConfigMap", name: "web" },
  ]);
});
