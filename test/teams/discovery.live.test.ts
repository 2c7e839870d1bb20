import { expect, test } from "vitest";
import { application, applicationSet, inCluster, project } from "../apps/argocd/resources.ts";
import { deployment, fluxIn } from "../apps/flux/resources.ts";
import { configMap, discoveryRig, yaml } from "../apps/rig.ts";
import { tgz } from "../formats/archive/tar.ts";
import { pushLayers } from "../registry/push.ts";
import { sshSigner } from "../stages/fetch/verify/signers.ts";
import { createNamespace, gitRepository, kubectlApply, sandbox } from "../support/index.ts";

const host = "https://git.example.com";
const holding = (part: string) => expect.stringContaining(part);

test("discovery reads no repository for an app or a set that its team or its project could not fetch", async () => {
  const [fleet, shop, bank] = await Promise.all([gitRepository(), gitRepository(), gitRepository()]);
  const urls = { fleet: `${host}/fleet`, shop: `${host}/shop`, bank: `${host}/bank` };
  const mirrors = { [urls.fleet]: fleet.url, [urls.shop]: shop.url, [urls.bank]: bank.url };
  const app = (name: string, repoURL: string, path: string, project = "default") =>
    application(name, { project, source: { repoURL, path } });
  const set = (name: string, repoURL: string, project?: string) =>
    applicationSet(
      name,
      [{ git: { repoURL, revision: "HEAD", files: [{ path: "row.json" }] } }],
      app(`${name}-{{word}}`, urls.shop, "web", project),
    );
  const row = (word: string) => ({ "row.json": JSON.stringify({ word }) });
  await bank.commit({
    ...row("vault"),
    "web/.argocd-source.yaml": "kustomize: {namePrefix: vault-}",
    "web/kustomization.yaml": yaml({ resources: ["all.yaml"] }),
    "web/all.yaml": yaml(app("vault-child", urls.shop, "web")),
  });
  await shop.commit({
    "web/all.yaml": yaml(configMap("a")),
    "root/all.yaml": yaml(set("stolen", urls.bank), set("peek", urls.fleet), app("child", urls.bank, "web")),
    "based/kustomization.yaml": yaml({ resources: [`${urls.bank}.git//web`] }),
  });
  await fleet.commit({
    ...row("row"),
    "apps/all.yaml": yaml(
      project("narrow", { sourceRepos: [urls.shop] }),
      app("shop-root", urls.shop, "root"),
      app("shop-web", urls.bank, "web"),
      app("based", urls.shop, "based", "narrow"),
      set("narrow", urls.bank, "narrow"),
      set("lost", urls.bank, "unknown"),
      set("own", urls.fleet, "narrow"),
    ),
  });
  const teams = { shop: { apps: ["shop-*"], sources: [urls.shop] } };
  const entries = { argo: { argocd: { git: urls.fleet, path: "apps" }, cluster: "sandbox" } };
  const { apps, messages } = await (await discoveryRig(entries, { config: { teams, mirrors } })).find();
  expect(JSON.stringify([apps, messages])).not.toContain("vault");
  expect(apps.map(({ name }) => name)).toEqual(["based", "child", "own-row", "shop-root", "shop-web"]);
  expect(apps[0]?.message).toContain("outside the sources of the project narrow");
  expect(messages).toEqual(
    expect.arrayContaining([
      holding(`stolen: The source ${urls.bank} is outside the sources of the team shop`),
      holding(`peek: The source ${urls.fleet} is outside the sources of the team shop`),
      holding(`narrow: The source ${urls.bank} is outside the sources of the project narrow`),
      holding("the project unknown is defined nowhere"),
    ]),
  );
});

test("an app is held to a default project of its own making, which then forbids it to render that", async () => {
  const repository = await gitRepository();
  await repository.commit({
    "apps/all.yaml": yaml(application("web", { source: { repoURL: repository.url, path: "web" } })),
    "web/all.yaml": yaml(project("default", { destinations: [{ server: inCluster, namespace: "web" }] })),
  });
  const { find } = await discoveryRig({
    argo: { argocd: { git: repository.url, path: "apps" }, cluster: "sandbox" },
  });
  const expected = {
    apps: [{ name: "web", limits: ["the project default"] }],
    messages: [holding("AppProject argocd/default is outside the namespaces of the project default")],
  };
  expect(await find()).toMatchObject(expected);
  expect(await find()).toMatchObject({ ...expected, changed: [] });
});

test("a keyless verify is left out only where the entry says so, and each deploy then warns", async () => {
  const namespace = await createNamespace();
  const { ks, resource } = fluxIn(namespace);
  const image = `${sandbox().registry}/${namespace}/tool`;
  await pushLayers(image, "1", [{ content: tgz({ "a.yaml": yaml(configMap("a", {}, namespace)) }) }]);
  const repository = await gitRepository({
    "cluster/all.yaml": yaml(
      ...["listed", "other"].flatMap((name) => [
        resource("OCIRepository", name, {
          url: `oci://${image}`,
          ref: { tag: "1" },
          verify: { provider: "cosign" },
        }),
        ks(name, { path: ".", sourceRef: { kind: "OCIRepository", name } }),
      ]),
    ),
  });
  const unverified = [`OCIRepository/${namespace}/listed`];
  const { find, run } = await discoveryRig(
    { fleet: { flux: { git: repository.url, path: "cluster", unverified }, cluster: "sandbox" } },
    { config: { registries: { [sandbox().registry]: { insecure: true } } } },
  );
  expect((await find()).messages).toEqual([
    holding(`list OCIRepository/${namespace}/other under flux.unverified`),
  ]);
  for (const _ of ["fetched", "cached"])
    expect(await run({ app: `ks.${namespace}.listed` })).toMatchObject({
      state: "succeeded",
      warnings: [holding(`${unverified[0]} is not verified`)],
    });
});

test("image markers are read only from a commit that the app could deploy", async () => {
  const [namespace, signer] = await Promise.all([createNamespace(), sshSigner()]);
  const { ks, resource } = fluxIn(namespace);
  const metadata = { name: "keys", namespace };
  await kubectlApply({
    apiVersion: "v1",
    kind: "Secret",
    metadata,
    stringData: { "a.sshpub": signer.key.public },
  });
  const image = `${sandbox().registry}/${namespace}/web`;
  const workload = yaml(deployment("web", `${image}:1.0.0`));
  const marked = {
    "web/web.yaml": workload.replace(":1.0.0\n", `:1.0.0 # {"$imagepolicy": "${namespace}:web"}\n`),
  };
  const [code, foreign] = await Promise.all([
    gitRepository({ "web/web.yaml": workload }),
    gitRepository(marked),
  ]);
  await signer.commit(code);
  const sourceRef = { kind: "GitRepository", name: "code" };
  const cluster = (source: object) => ({
    "cluster/all.yaml": yaml(
      resource("GitRepository", "code", { ref: { branch: "main" }, ...source }),
      ks("web", { sourceRef }),
      resource("ImageUpdateAutomation", "all", { sourceRef, git: { push: { branch: "main" } } }),
      resource("ImageRepository", "web", { image }),
      resource("ImagePolicy", "web", {
        imageRepositoryRef: { name: "web" },
        policy: { semver: { range: "1.x" } },
      }),
    ),
  });
  const repository = await gitRepository(
    cluster({ url: `${host}/code`, verify: { secretRef: { name: "keys" } } }),
  );
  const config = {
    mirrors: { [`${host}/code`]: code.url, [`${host}/foreign`]: foreign.url },
    teams: { shop: { apps: [`ks.${namespace}.*`], sources: [`${host}/code`] } },
  };
  const entries = { fleet: { flux: { git: repository.url, path: "cluster" }, cluster: "sandbox" } };
  const { find } = await discoveryRig(entries, { config });
  expect((await find()).messages).toEqual([]);

  await code.commit(marked);
  expect((await find()).messages).toEqual([
    expect.stringMatching(/markers cannot be read: .* fails verification/),
  ]);
  await repository.commit(cluster({ url: `${host}/foreign` }));
  expect((await find()).messages).toEqual([
    expect.stringMatching(/markers cannot be read: .* of the team shop/),
  ]);
});
