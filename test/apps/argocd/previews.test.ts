import { expect, test } from "vitest";
import { Translator } from "../../../src/apps/argocd/translator.ts";
import { AppBuilder } from "../../../src/apps/build.ts";
import { definePreview } from "../../../src/apps/previews/define.ts";
import type { Survey } from "../../../src/apps/provider.ts";
import { Repository } from "../../../src/apps/reading/repository.ts";
import { parseConfig } from "../../../src/config/load.ts";
import { isPreviewed, isTarget } from "../../../src/model/spec/spec.ts";
import { application, applicationSet, automated, inCluster, project } from "./resources.ts";

const git = "https://github.com/acme/shop.git";
const revision = "0123456789abcdef0123456789abcdef01234567";
const github = {
  owner: "acme",
  repo: "shop",
  labels: ["try"],
  tokenRef: { secretName: "token", key: "token" },
};
const source = { repoURL: git, path: "chart", targetRevision: "{{.head_sha}}" };

async function translate(generator: object, spec: object = {}, more: object = {}, ...others: object[]) {
  const repositories = { "https://github.com/acme/": { password: "token", forge: "github" } };
  const discover = { argo: { argocd: { git }, cluster: "hub" } };
  const config = parseConfig({ clusters: { hub: {} }, repositories, discover }, "/");
  const repository = new Repository("1", [["chart/Chart.yaml", ""]], async () => new Map());
  const provider = config.discover.get("argo");
  const survey = {
    provider,
    config,
    repository,
    repositories: { open: async () => repository },
  } as unknown as Survey;
  const destination = { server: inCluster, namespace: "shop-{{.number}}" };
  const template = application("shop-{{.branch_slug}}", {
    source,
    destination,
    syncPolicy: automated,
    ...spec,
  });
  const set = applicationSet("shop", [generator], template, { goTemplate: true, ...more });
  const resources = [set, ...others].map((body) => ({ body, file: "set.yaml", within: [], secrets: [] }));
  const { apps, problems } = await new Translator(survey, {}).translate(
    JSON.parse(JSON.stringify(resources)),
  );
  const built = apps.map((app) => new AppBuilder(survey.provider, config).build(app));
  const messages = [...problems, ...built.flatMap((one) => one.problems)].map(({ message }) => message);
  const like = built[0]?.specs.find(isPreviewed);
  const preview =
    like && definePreview(like, { number: 7, branch: "Fix/a", revision }, { config, apps: new Map() });
  return { apps, messages, like, preview };
}

test("a set of pull requests is an app with only previews, within its project", async () => {
  const helm = {
    parameters: [{ name: "tag", value: "sha-{{.head_short_sha_7}}" }],
    valuesObject: { host: "{{.values.host}}" },
  };
  const pullRequest = { github, requeueAfterSeconds: 60, values: { host: "{{.number}}.example.com" } };
  const limited = project("default", { destinations: [{ server: "*", namespace: "shop-*" }] });
  const { apps, messages, like, preview } = await translate(
    { pullRequest },
    { source: { ...source, helm } },
    {},
    limited,
  );
  expect(messages).toEqual([]);
  expect(apps).toMatchObject([{ name: "shop", origin: { kind: "ApplicationSet", name: "shop" } }]);
  const own = {
    release: "shop-$(pr.slug)$",
    set: ["tag=sha-$(pr.revision7)$"],
    values: { host: "$(pr.number)$.example.com" },
  };
  expect(apps[0]?.keys).toEqual({
    ...{
      cluster: "hub",
      source: { git, path: "chart" },
      installs: [{ helm: { templateOnly: true } }],
      drift: { correct: true },
    },
    pullRequests: {
      every: "60s",
      preview: {
        only: true,
        repository: git,
        label: "try",
        namespace: "shop-$(pr.number)$",
        installs: { shop: { helm: own } },
      },
    },
  });
  expect(like && isTarget(like)).toBe(false);
  expect(preview).toMatchObject({
    spec: {
      ...{
        target: "pr-7",
        namespace: "shop-7",
        source: { ref: revision },
        limits: [{ namespaces: ["shop-*"] }],
      },
      installs: [{ recipe: { kind: "helm", release: "shop-fix-a", set: ["tag=sha-0123456"] } }],
    },
  });
});

test("its sources may be in another repository, which stays at its ref", async () => {
  const elsewhere = {
    repoURL: "https://github.com/acme/deploy.git",
    path: "web",
    targetRevision: "main",
    kustomize: { images: ["web:{{.head_sha}}"] },
  };
  const pullRequest = { github, filters: [{ targetBranchMatch: "^next$" }] };
  const { messages, like, preview } = await translate({ pullRequest }, { source: elsewhere });
  expect(messages).toEqual([]);
  expect(like?.previewTemplate).toMatchObject({ repository: git, base: "next" });
  expect(preview).toMatchObject({
    spec: {
      source: { ref: "main" },
      installs: [{ overlays: [{ images: [{ name: "web", newTag: revision }] }] }],
    },
  });
});

test.each([
  [{ github: { ...github, labels: ["a", "b"] } }, {}, "pullRequest.github.labels: can have one label"],
  [{ bitbucket: {} }, {}, "pullRequest.bitbucket: is not supported"],
  [{ github, filters: [{ branchMatch: "^a" }] }, {}, "filters.0.branchMatch: is not supported"],
  [
    { gitlab: { project: "acme/shop" } },
    {},
    "must have head_sha as the targetRevision of each source in https://gitlab.com/acme/shop.git",
  ],
  [
    { gitea: { ...github, api: "https://git.example.com/" } },
    { source: { ...source, targetRevision: "main" } },
    'needs an entry with "forge"',
  ],
  [{ github }, { source: { ...source, targetRevision: "main" } }, "must have head_sha as the targetRevision"],
  [{ github }, { source: { ...source, path: "{{.number}}" } }, "only as all of its targetRevision"],
  [
    { github },
    { source: { ...source, helm: { releaseName: "{{.head_sha | trunc 7}}" } } },
    "can only insert these as they are",
  ],
  [
    { github },
    { source: { ...source, helm: { releaseName: "a{{.title}}" } } },
    "can only insert these as they are",
  ],
  [{ github }, { destination: { server: inCluster, namespace: "shop" } }, "must differ for each request"],
])("%j with %j is a problem", async (pullRequest, spec, message) => {
  expect((await translate({ pullRequest }, spec)).messages).toEqual([expect.stringContaining(message)]);
});

test("so is a generator within another, and a set that keeps what has gone", async () => {
  const matrix = { generators: [{ pullRequest: { github } }, { list: { elements: [{}] } }] };
  expect((await translate({ matrix })).messages).toEqual([
    expect.stringContaining("must be its set's only generator"),
  ]);
  const kept = await translate(
    { pullRequest: { github } },
    {},
    { syncPolicy: { preserveResourcesOnDeletion: true } },
  );
  expect(kept.messages).toEqual([expect.stringContaining("spec.syncPolicy: cannot keep a preview")]);
});
