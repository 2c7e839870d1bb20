import { describe, expect, test } from "vitest";
import { Translator } from "../../../src/apps/argocd/translator.ts";
import { AppBuilder } from "../../../src/apps/build.ts";
import type { Survey } from "../../../src/apps/provider.ts";
import { Repository } from "../../../src/apps/reading/repository.ts";
import { parseConfig } from "../../../src/config/load.ts";
import { PermanentError } from "../../../src/model/errors.ts";
import {
  application,
  applicationSet,
  argoSecret,
  argoSettings,
  automated,
  finalizers,
  inCluster,
  project,
} from "./resources.ts";

const git = "https://git.example.com/acme/fleet.git";
const elsewhere = "https://git.example.com/acme/other.git";
const source = { repoURL: git, path: "web" };
const files: Record<string, string> = {
  "web/web.yaml": "",
  "chart/Chart.yaml": "",
  "both/Chart.yaml": "",
  "both/kustomization.yaml": "",
  "both/.argocd-source.yaml": "kustomize: {namePrefix: a-, nameSuffix: -a}\npath: ignored",
  "both/.argocd-source-web.yaml": "kustomize: {namePrefix: b-, nameSuffix: null}",
  "jsonnet/main.jsonnet": "{}",
  "patched/Chart.yaml": "",
  "patched/.argocd-source.yaml": "helm: {valuesObject: {image: {tag: null, name: b}}}",
};

/** An object by itself lies in the entry's directory. In a pair, the apps after it have rendered it. */
type Written = object | [object, ...string[]];

/** Every other repository is out of reach. Whatever is translated must also pass as config. */
async function translate(written: Written[], clusters: object = {}, entries: object = {}) {
  const discover = { argo: { argocd: { git }, cluster: "hub" }, ...entries };
  const config = parseConfig({ clusters: { hub: {}, ...clusters }, discover }, "/");
  const provider = config.discover.get("argo");
  const listing = Object.keys(files)
    .sort()
    .map((path): [string, string] => [path, ""]);
  const read = async (paths: readonly string[]) =>
    new Map(paths.filter((path) => path in files).map((path) => [path, Buffer.from(files[path] ?? "")]));
  const repositories = { open: () => Promise.reject(new PermanentError("It is out of reach.")) };
  const survey = {
    provider,
    config,
    repository: new Repository("1", listing, read),
    repositories,
  } as unknown as Survey;
  const resources = written.map((one) => {
    const [body, ...within] = Array.isArray(one) ? one : [one];
    return { body, file: `${body.metadata.name}.yaml`, line: 1, within, secrets: [] };
  });
  const translator = new Translator(survey, {});
  // As in a discovery, an app is translated a round before what it renders.
  await translator.translate(resources.filter(({ within }) => within.length === 0));
  const { apps, problems } = await translator.translate(resources);
  const builder = new AppBuilder(survey.provider, config);
  expect(apps.flatMap((app) => builder.build(app).problems)).toEqual([]);
  return { apps, problems, keys: Object.fromEntries(apps.map(({ name, keys }) => [name, keys])) };
}

const keysOf = async (spec: object, ...others: Written[]) => {
  const { keys, problems } = await translate([application("web", spec), ...others]);
  expect(problems).toEqual([]);
  return keys.web;
};

describe("an Application", () => {
  test("is neither deployed unasked nor pruned unless it says so", async () => {
    const shared = {
      cluster: "hub",
      namespace: "web",
      source: { git, path: "web" },
      installs: [{ manifests: { rules: "argocd", recurse: false } }],
      replaces: { kind: "Application", name: "web" },
    };
    const manual = { ...shared, triggers: [], prune: false };
    expect(await keysOf({ source, syncPolicy: null })).toEqual(manual);
    expect(
      await keysOf({ source, syncPolicy: { automated: { ...automated.automated, enabled: false } } }),
    ).toEqual(manual);
    expect(await keysOf({ source, syncPolicy: { automated: {} } })).toEqual({
      ...shared,
      poll: { source: "3m" },
      prune: false,
    });
    expect(await keysOf({ source, syncPolicy: automated })).toEqual({
      ...shared,
      poll: { source: "3m" },
      drift: { correct: true },
    });
    expect(
      await keysOf({ source, syncPolicy: { ...automated, syncOptions: ["Prune=confirm"] } }),
    ).toMatchObject({ prune: false });
  });

  test("recreates nothing for Force=true, which Argo CD reads only on an object", async () => {
    const syncPolicy = { ...automated, syncOptions: ["Force=true", "Replace=true"] };
    expect(await keysOf({ source, syncPolicy })).toEqual(await keysOf({ source, syncPolicy: automated }));
  });

  test("falls back on the chart's default for a value that its source's file removes", async () => {
    const helm = { valuesObject: { image: { tag: "1" }, off: null } };
    const keys = await keysOf({ source: { ...source, path: "patched", helm } });
    expect(keys?.installs).toHaveProperty([0, "helm", "values"], { image: { name: "b" }, off: null });
  });

  test("ignores the differences of argocd-cm's older, single key", async () => {
    const rule = (path: string) => `jsonPointers: [${path}]`;
    const settings = argoSettings({
      "resource.customizations": JSON.stringify({
        "apps/Deployment": { ignoreDifferences: rule("/spec/replicas") },
        Service: { ignoreDifferences: rule("/replaced") },
        "a.io/B": { "health.lua": "return {}" },
      }),
      "resource.customizations.ignoreDifferences.Service": rule("/spec/ports"),
    });
    expect((await keysOf({ source }, settings))?.ignore).toEqual([
      { group: "apps", kind: "Deployment", paths: ["/spec/replicas"] },
      { group: "", kind: "Service", paths: ["/spec/ports"] },
    ]);
  });

  test("is neither deployed unasked nor corrected in a cluster that its Secret has paused", async () => {
    const secret = argoSecret("hub", "cluster", { server: inCluster });
    const annotations = { "argocd.argoproj.io/skip-reconcile": "true" };
    const paused = { ...secret, metadata: { ...secret.metadata, annotations } };
    const keys = await keysOf({ source, syncPolicy: automated }, paused);
    expect(keys).toMatchObject({ triggers: [] });
    expect(keys).not.toHaveProperty("drift");
  });

  test("takes a remote chart's values from the chart and from several repositories", async () => {
    const helm = {
      valueFiles: ["prod.yaml", "$a/x/$ARGOCD_APP_NAME.yaml", "$b/y.yaml"],
      values: "dropped: true",
      valuesObject: { kept: null },
      parameters: [
        { name: "a", value: "first" },
        { name: "a", value: "$ARGOCD_APP_NAMESPACE,$$,$UNKNOWN" },
        { name: "b", value: "1", forceString: true },
      ],
    };
    const sources = [
      { repoURL: "registry.example.com/charts", chart: "web", targetRevision: "1.x", helm },
      { repoURL: "git@git.example.com:acme/fleet", ref: "a" },
      { repoURL: elsewhere, targetRevision: "^2", ref: "b" },
    ];
    const keys = await keysOf({ sources });
    expect(keys?.source).toMatchObject({
      compose: { parts: { "part-1": { git }, "part-2": { git: elsewhere, range: "^2" } } },
    });
    expect(keys?.installs).toEqual([
      {
        helm: {
          ...{ repo: "oci://registry.example.com/charts", chart: "web", version: "1.x", templateOnly: true },
          valuesFiles: ["$chart/prod.yaml", "part-1/x/web.yaml", "part-2/y.yaml"],
          values: { kept: null },
          set: ["a=web\\,$\\,"],
          setString: ["b=1"],
        },
      },
    ]);
  });

  test("prefers a kustomization to a chart, and lays the source's own files over its options", async () => {
    const images = ["a:1", "b=host:5000/c:2", "host:5000/d@sha256:0a", "e=f"];
    const keys = await keysOf({
      source: { ...source, path: "./both/", kustomize: { images }, directory: { recurse: false } },
    });
    expect(keys).toMatchObject({ source: { path: "both" }, installs: [{ kustomize: { rules: "argocd" } }] });
    expect(keys?.installs).toHaveProperty([0, "overlay"], {
      namePrefix: "b-",
      images: [
        { name: "a", newTag: "1" },
        { name: "b", newName: "host:5000/c", newTag: "2" },
        { name: "host:5000/d", digest: "sha256:0a" },
        { name: "e", newName: "f" },
      ],
    });
  });

  test("whose source is out of reach says what it has assumed, and reads Argo CD's Secret", async () => {
    const login = argoSecret("acme", "repo-creds", {
      url: "https://git.example.com/acme",
      password: "hunter2",
    });
    expect(await keysOf({ source: { repoURL: elsewhere, path: "." } }, login)).toMatchObject({
      source: { git: elsewhere, secret: { name: "acme", namespace: "argocd" } },
      installs: [
        { manifests: { assumeAbsent: expect.arrayContaining(["Chart.yaml", ".argocd-source-web.yaml"]) } },
      ],
    });
  });

  test("ignores differences in the core group unless it names another, and those of argocd-cm", async () => {
    const settings = argoSettings({
      "resource.customizations.ignoreDifferences.apps_Deployment": "managedFieldsManagers: [hpa]",
    });
    const ignoreDifferences = [{ kind: "Secret", jsonPointers: ["/data"] }, { kind: "Service" }];
    expect((await keysOf({ source, ignoreDifferences }, settings))?.ignore).toEqual([
      { group: "", kind: "Secret", paths: ["/data"] },
      { group: "apps", kind: "Deployment", managers: ["hpa"] },
    ]);
  });

  const chart = (helm: object) => ({ source: { ...source, path: "chart", helm } });
  test.for<[string, object]>([
    ["spec.source.plugin: Towline runs no plugins", { source: { ...source, plugin: {} } }],
    ["spec.source.path: jsonnet/main.jsonnet is Jsonnet", { source: { ...source, path: "jsonnet" } }],
    ["spec.source.helm.valuesFiles: is an unknown field", chart({ valuesFiles: ["a"] })],
    ["spec.source.helm.values: must be the text of a YAML map", chart({ values: "- a" })],
    [
      "spec.source.helm.valueFiles.0: values are not downloaded",
      chart({ valueFiles: ["https://example.com/a.yaml"] }),
    ],
    ["spec.source.helm.valueFiles.0: leaves its repository", chart({ valueFiles: ["../../a.yaml"] })],
    [
      "$ARGOCD_APP_REVISION changes with each commit",
      chart({ parameters: [{ name: "a", value: "$ARGOCD_APP_REVISION" }] }),
    ],
    [
      "spec.source: has both helm and kustomize",
      { source: { ...source, helm: { skipCrds: true }, kustomize: { namePrefix: "a" } } },
    ],
    ["spec.source: is missing", {}],
    [
      "spec.sources.1.ref: is another source's as well",
      { sources: [git, elsewhere].map((repoURL) => ({ ...source, repoURL, ref: "values" })) },
    ],
    [
      "PrunePropagationPolicy must be one of",
      { source, syncPolicy: { syncOptions: ["PrunePropagationPolicy=orphan"] } },
    ],
    [
      "jqPathExpressions.0: The jq path",
      { source, ignoreDifferences: [{ kind: "A", jqPathExpressions: ["del(.a)"] }] },
    ],
    [
      'Add "server: https://edge.example.com"',
      { source, destination: { server: "https://edge.example.com" } },
    ],
    ['the config has no cluster "edge"', { source, destination: { name: "edge" } }],
  ])("is set aside alone: %s", async ([message, spec]) => {
    const { apps, problems } = await translate([application("bad", spec), application("good", { source })]);
    expect(apps.map(({ name }) => name)).toEqual(["good"]);
    expect(problems).toMatchObject([
      { app: "bad", file: "bad.yaml", message: expect.stringContaining(message) },
    ]);
  });
});

test.for<[object, string | undefined]>([
  [{ description: "Open", roles: [{ name: "ci" }] }, undefined],
  [
    {
      sourceRepos: ["https://git.example.com/acme/*"],
      destinations: [{ name: "in-cluster", namespace: "*" }],
    },
    undefined,
  ],
  [{ sourceRepos: ["https://git.example.com/*"] }, "sourceRepos"],
  [{ sourceRepos: ["*", "!https://git.example.com/**"] }, "sourceRepos"],
  [{ destinations: [{ server: inCluster, namespace: "mail" }] }, "destinations"],
  [{ destinations: [{ server: "https://edge.example.com", namespace: "*" }] }, "destinations"],
  [
    {
      destinations: [
        { server: "*", namespace: "*" },
        { server: "*", namespace: "!web" },
      ],
    },
    "destinations",
  ],
  [
    {
      destinations: [
        { server: "*", namespace: "*" },
        { name: "!in-*", namespace: "a" },
      ],
    },
    "destinations",
  ],
  [
    { clusterResourceBlacklist: [{ group: "*", kind: "{Node,Namespace}" }] },
    "a pattern in clusterResourceBlacklist",
  ],
  [
    { destinationServiceAccounts: [{ server: "*", namespace: "a", defaultServiceAccount: "a" }] },
    "destinationServiceAccounts",
  ],
  [{ syncWindows: [{ kind: "deny" }] }, "syncWindows"],
  [{ futureLimit: true }, "futureLimit"],
])("a project with %j bars its apps, and those within them, by %s", async ([limits, field]) => {
  const { apps, problems } = await translate([
    project("shop", limits),
    application("web", { source, project: "shop" }),
    [application("child", { source }), "web"],
  ]);
  expect(apps).toHaveLength(field ? 0 : 2);
  const barred = [
    { app: "web", bars: true, message: expect.stringContaining(field ?? "") },
    { app: "child", bars: true },
  ];
  expect(problems).toMatchObject(field ? barred : []);
});

test.for([
  [{}, undefined],
  [
    {
      destinations: [
        { server: inCluster, namespace: "w*" },
        { server: "other", namespace: "*" },
      ],
    },
    { namespaces: ["w*"], definesIn: ["argocd"] },
  ],
  [
    { destinations: [{ server: "*", namespace: "!kube-*" }] },
    { namespaces: ["*", "!kube-*"], definesIn: ["argocd"] },
  ],
  [{ sourceRepos: ["https://git.example.com/**"] }, { sources: ["https://git.example.com/*"] }],
  [{ clusterResourceWhitelist: null }, { clusterKinds: [] }],
  [
    { clusterResourceBlacklist: [{ kind: "Namespace", name: "kube-*" }] },
    { clusterKinds: ["*", "!/Namespace/kube-*"] },
  ],
  [{ namespaceResourceWhitelist: [{ group: "apps", kind: "*" }] }, { namespacedKinds: ["apps/*"] }],
  [
    { destinationServiceAccounts: [{ server: "*", namespace: "*", defaultServiceAccount: "ops:deployer" }] },
    { serviceAccount: { name: "deployer", namespace: "ops" }, definesIn: [] },
  ],
])("a project with %j gives its apps the limits %j", async ([written, limits]) => {
  const { apps } = await translate([
    project("shop", written),
    application("web", { source, project: "shop" }),
  ]);
  expect(apps[0]?.limits).toEqual(limits ? [{ name: "the project shop", logins: [], ...limits }] : []);
});

test("a cluster's Secret limits its apps, which may log in only with the Secret of their repository", async () => {
  const { apps } = await translate([
    argoSecret("self", "cluster", { server: inCluster, namespaces: "web, mail" }),
    argoSecret("other", "repository", { url: elsewhere, password: "a" }),
    argoSecret("third", "repository", { url: "https://git.example.com/third", password: "a" }),
    application("web", { source: { repoURL: elsewhere, chart: "web", targetRevision: "1.0.0" } }),
  ]);
  expect(apps[0]?.limits).toEqual([
    {
      name: "the cluster Secret self",
      namespaces: ["web", "mail"],
      clusterKinds: [],
      logins: ["argocd/other"],
      definesIn: ["argocd"],
    },
  ]);
});

test("a repository that a project allows stays allowed as the entry spells it", async () => {
  const repoURL = "git@git.example.com:acme/fleet";
  const web = application("web", { source: { ...source, repoURL } });
  const { apps } = await translate([project("default", { sourceRepos: [repoURL] }), web]);
  expect(apps).toMatchObject([{ keys: { source: { git } }, limits: [{ sources: [repoURL, git] }] }]);
});

describe("a project's signatureKeys", () => {
  const key = (name: string) =>
    `-----BEGIN PGP PUBLIC KEY BLOCK-----\n\n${name}\n-----END PGP PUBLIC KEY BLOCK-----\n`;
  const keyring = (data: object) => ({ ...argoSettings(data), metadata: { name: "argocd-gpg-keys-cm" } });
  const keys = keyring({ "4AEE18F83AFDEB23": key("ours"), "07E34825A909B250": key("theirs") });
  const signed = project("default", { signatureKeys: [{ keyID: "4aee18f83afdeb23" }] });
  const verify = { gpgKeys: key("ours") };

  test("become verify on each repository, with those keys alone", async () => {
    expect((await keysOf({ source }, signed, keys))?.source).toEqual({ git, path: "web", verify });
    const chart = { ...source, path: "chart", helm: { valueFiles: ["$values/values.yaml"] } };
    const sources = [chart, { repoURL: elsewhere, ref: "values" }];
    expect(await keysOf({ sources }, signed, keys)).toMatchObject({
      source: { compose: { parts: { "part-1": { git, verify }, "part-2": { git: elsewhere, verify } } } },
    });
  });

  test.for<[object, Written[], string]>([
    [{ source }, [], "git has no key 4AEE18F83AFDEB23"],
    [{ source }, [keys, keyring({ "4AEE18F83AFDEB23": key("forged") })], "is defined twice"],
    [{ source: { repoURL: "https://charts.example.com", chart: "web" } }, [keys], "only a git repository"],
    [{ source, novelty: true }, [keys], "novelty"],
  ])("bar an app that cannot be verified: %#", async ([spec, others, reason]) => {
    const { problems } = await translate([application("web", spec), signed, ...others]);
    expect(problems).toMatchObject([{ bars: true, message: expect.stringContaining(reason) }]);
  });

  test("hold for what a set's generator reads, and bar its apps while it fails", async () => {
    const generator = { git: { repoURL: git, revision: "HEAD", directories: [{ path: "web" }] } };
    const set = applicationSet("all", [generator], application("{{path}}", { source }));
    expect((await translate([set])).problems).toEqual([]);
    // Verifying takes a fetch, which nothing answers here.
    const { apps, problems } = await translate([set, signed, keys]);
    expect([apps, problems.at(-1)]).toMatchObject([[], { within: "ApplicationSet argocd/all", bars: true }]);
  });
});

test("only the project default may be undefined", async () => {
  const { problems } = await translate([application("web", { source, project: "shop" })]);
  expect(problems).toMatchObject([
    { bars: true, message: expect.stringContaining("shop is defined nowhere") },
  ]);
});

describe("argocd-cm", () => {
  const web = application("web", { source, project: "shop" });
  const global = (labelSelector: object) =>
    argoSettings({ globalProjects: JSON.stringify([{ projectName: "all", labelSelector }]) });
  const frozen = project("all", { syncWindows: [{ kind: "deny" }] });

  test.for<[string, Written[], string | undefined]>([
    ["a global project's limits", [project("shop"), frozen, global({})], "syncWindows"],
    ["its allowances", [project("shop", { sourceRepos: [] }), project("all"), global({})], undefined],
    ["one that selects others", [project("shop"), frozen, global({ matchLabels: { a: "b" } })], undefined],
    ["one that is not in git", [project("shop"), global({})], "all is defined nowhere"],
    ["a malformed list", [project("shop"), argoSettings({ globalProjects: "a: b" })], "cannot be read"],
    [
      "impersonation",
      [project("shop"), argoSettings({ "application.sync.impersonation.enabled": "true" })],
      "destinationServiceAccounts",
    ],
    [
      "a closed own cluster",
      [project("shop"), argoSettings({ "cluster.inClusterEnabled": "false" })],
      "inClusterEnabled",
    ],
  ])("bars an app, or not, by %s", async ([, settings, reason]) => {
    const { problems } = await translate([web, ...settings]);
    expect(problems).toMatchObject(reason ? [{ bars: true, message: expect.stringContaining(reason) }] : []);
  });

  test("may limit a project default that is not in git", async () => {
    const settings = global({ matchLabels: { a: "b" } });
    const { problems } = await translate([application("web", { source }), frozen, settings]);
    expect(problems).toMatchObject([{ bars: true, message: expect.stringContaining("syncWindows") }]);
  });
});

test("a set that fails bars its last good apps once their project has limits", async () => {
  const template = application("{{name}}", { source: { ...source, repoURL: "{{url}}" } });
  const set = applicationSet("all", [{ pullRequest: {} }], template);
  const bars = async (limits: object) =>
    (await translate([set, project("default", limits)])).problems.filter(({ bars }) => bars);
  expect(await bars({ sourceRepos: [git] })).toEqual([]);
  expect(await bars({ clusterResourceWhitelist: [] })).toHaveLength(1);
  expect(await bars({ syncWindows: [{ kind: "deny" }] })).toMatchObject([
    { within: "ApplicationSet argocd/all" },
  ]);
});

describe("what an Application puts in another cluster is for that cluster's Argo CD", () => {
  const destination = { name: "edge", namespace: "argocd" };
  const written: Written[] = [
    application("edge", { source, destination }),
    application("dns", { source }),
    [application("dns", { source: { ...source, path: "chart" } }), "edge"],
    [application("mail", { source, syncPolicy: automated }), "edge"],
    [project("default", { sourceRepos: [] }), "edge"],
    [argoSecret("self", "cluster", { name: "edge", server: inCluster }), "edge"],
  ];

  test("and neither deploys to the entry's cluster nor changes its settings", async () => {
    const { keys, problems } = await translate(written, { edge: {} });
    expect(Object.keys(keys)).toEqual(["edge", "dns"]);
    expect(keys).toMatchObject({ edge: { cluster: "edge" }, dns: { source: { path: "web" } } });
    const problem = { within: "edge", message: expect.stringContaining('an entry with "cluster: edge"') };
    expect(problems).toMatchObject([problem, problem]);
  });

  test("and is no problem once that has an entry", async () => {
    const entries = { edge: { argocd: { git }, cluster: "edge" } };
    expect(await translate(written, { edge: {} }, entries)).toMatchObject({
      apps: [{ name: "edge" }, { name: "dns" }],
      problems: [],
    });
  });

  test.for([{ edge: {} }, {}])(
    "also if the entry's path has its file, with the clusters %j",
    async (clusters) => {
      const root = application("edge", { source: { repoURL: git, path: "." }, destination });
      const { keys, problems } = await translate([root, application("mail", { source })], clusters);
      expect(keys).not.toHaveProperty("mail");
      expect(problems).toContainEqual(expect.objectContaining({ app: "mail" }));
    },
  );
});

test("an app for another cluster needs to know where its Application lives", async () => {
  const web = application("web", { source, destination: { name: "edge" } });
  const { problems } = await translate([web], { edge: {} }, { argo: { argocd: { git } } });
  expect(problems).toMatchObject([{ app: "web", message: expect.stringContaining("discover.argo.cluster") }]);
});

test.for<[string, object, object, boolean]>([
  ["prunes and cascades", automated, { finalizers }, false],
  ["does not prune", { automated: {} }, { finalizers }, true],
  ["does not cascade", automated, {}, true],
])(
  "a set's app under an Application that %s keeps its objects, or not",
  async ([, syncPolicy, metadata, keeps]) => {
    const set = applicationSet("all", [{ list: { elements: [{ a: "b" }] } }], application("web", { source }));
    const { apps } = await translate([application("root", { source, syncPolicy }, metadata), [set, "root"]]);
    expect(apps[1]).toMatchObject({ name: "web", keepsObjects: keeps });
  },
);

describe("the clusters generator", () => {
  const template = (helm = {}) =>
    application("{{name}}-web", { source: { ...source, helm }, destination: { server: "{{server}}" } });
  const clusters = { eu: { labels: { env: "live" } }, us: { server: "https://us.example.com/" } };
  const secrets = [
    argoSecret("a", "cluster", { name: "america", server: "https://us.example.com" }, { env: "live" }),
  ];
  const placed = async (selector: object, more = {}) => {
    const set = applicationSet("web", [{ clusters: { selector } }], template());
    const { apps } = await translate([set, ...secrets], { ...clusters, ...more });
    return Object.fromEntries(apps.map(({ name, keys }) => [name, keys.cluster]));
  };

  test("keeps the names that Argo CD gave, and maps each address back", async () => {
    const remote = { "eu-web": "eu", "america-web": "us" };
    const live = { matchLabels: { env: "live" } };
    expect(await placed({})).toEqual({ ...remote, "in-cluster-web": "hub" });
    expect(await placed(live)).toEqual(remote);
    expect(await placed(live, { hub: { labels: { env: "live" } } })).toEqual({
      ...remote,
      "in-cluster-web": "hub",
    });
    expect(await placed({}, { hub: { server: inCluster } })).toEqual({ ...remote, "hub-web": "hub" });
  });

  test("leaves out Argo CD's own cluster if argocd-cm has closed it", async () => {
    const set = applicationSet("web", [{ clusters: {} }], template());
    const closed = argoSettings({ "cluster.inClusterEnabled": "false" });
    expect(await translate([set, closed], { eu: {} })).toMatchObject({
      apps: [{ name: "eu-web" }],
      problems: [],
    });
  });

  test("lets no stand-in address reach a cluster, and no cluster's Secret go unheeded", async () => {
    const set = applicationSet("web", [{ clusters: {} }], template({ values: "api: '{{server}}'" }));
    const { apps, problems } = await translate([set, ...secrets], { eu: {} });
    expect(apps).toMatchObject([{ name: "in-cluster-web", within: ["ApplicationSet argocd/web"] }]);
    expect(problems).toMatchObject([
      { app: "america-web", message: expect.stringContaining('no cluster "america"') },
      { app: "eu-web", message: expect.stringContaining("Add its server under clusters") },
    ]);
  });
});

test("children follow their parent's sync policy, and its waves only where Argo CD waits", async () => {
  const child = (name: string, wave: string): Written => [
    application(
      name,
      { source, syncPolicy: automated },
      { finalizers, annotations: { "argocd.argoproj.io/sync-wave": wave } },
    ),
    "parent",
  ];
  const children = [child("a", "-1"), child("b", "2"), child("c", "10")];
  const manual = await translate([application("parent", { source }), ...children]);
  expect(manual.apps[1]).toMatchObject({ name: "a", keys: { triggers: [] }, keepsObjects: true });
  expect(manual.keys.c).not.toHaveProperty("dependsOn");

  const health = argoSettings({ "resource.customizations.health.argoproj.io_Application": "return {}" });
  const { apps, keys } = await translate([
    health,
    application("parent", { source, syncPolicy: automated }, { finalizers }),
    ...children,
  ]);
  expect(apps.map(({ keepsObjects }) => keepsObjects)).toEqual([false, false, false, false]);
  expect(keys).toMatchObject({ b: { dependsOn: ["a"] }, c: { dependsOn: ["b"], poll: { source: "3m" } } });
});

test.for<[string, object, string, string[]]>([
  ["is manual", {}, "none.yaml", []],
  ["excludes its own file", automated, "root.yaml", ["root", "web", "mail"]],
  ["excludes an Application", automated, "mail.yaml", ["root", "web"]],
])(
  "the files in the directory of a root that %s follow it, though it has not been rendered",
  async ([, syncPolicy, exclude, unasked]) => {
    const { apps, problems } = await translate([
      application("root", { source: { repoURL: git, path: ".", directory: { exclude } }, syncPolicy }),
      ...["web", "mail"].map((name) => application(name, { source, syncPolicy: automated })),
    ]);
    expect([apps.length, problems]).toEqual([3, []]);
    expect(apps.filter(({ keys }) => keys.poll).map(({ name }) => name)).toEqual(unasked);
  },
);
