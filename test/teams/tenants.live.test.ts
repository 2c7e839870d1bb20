import { expect, test } from "vitest";
import { application, inCluster, project } from "../apps/argocd/resources.ts";
import { fluxIn } from "../apps/flux/resources.ts";
import { configMap, discoveryRig, yaml } from "../apps/rig.ts";
import { gitRepository, kubectlApply, sandbox, uniqueName } from "../support/index.ts";
import { adminOf, at, clusterRole } from "./rig.ts";

const failure = (part: string) => ({ state: "failed", error: { message: expect.stringContaining(part) } });

test("a Flux tenant deploys as its service account, and defines nothing outside its namespace", async () => {
  const home = uniqueName("tenant");
  await kubectlApply({ apiVersion: "v1", kind: "Namespace", metadata: { name: home } }, adminOf(home, "dev"));
  const [{ ks }, platform] = [fluxIn(home), fluxIn("flux-system")];
  const tenant = ks("tenant", { serviceAccountName: "dev" });
  const repository = await gitRepository({
    "cluster/all.yaml": yaml(tenant),
    "tenant/all.yaml": yaml(
      configMap("a", {}, home),
      ks("inner"),
      ks("other", { serviceAccountName: "admin" }),
      platform.ks("escape", { path: "inner", serviceAccountName: "kustomize-controller" }),
    ),
    "inner/all.yaml": yaml(configMap(home, {}, "default")),
  });
  const { find, run } = await discoveryRig({
    fleet: { flux: { git: repository.url, path: "cluster" }, cluster: "sandbox" },
  });
  const { standings, messages } = await find();
  expect(Object.keys(standings)).toEqual([`ks.${home}.inner`, `ks.${home}.tenant`]);
  expect(messages).toEqual([
    expect.stringContaining("can run as no other account"),
    expect.stringContaining(
      `Kustomization flux-system/escape is rendered under the service account ${home}/dev`,
    ),
  ]);
  expect((await run({ app: `ks.${home}.tenant` })).state).toBe("succeeded");
  expect(await run({ app: `ks.${home}.inner` })).toMatchObject(failure(`system:serviceaccount:${home}:dev`));
});

test("an AppProject confines its apps and what they define, also once their definition breaks", async () => {
  const home = uniqueName("shop");
  const repository = await gitRepository();
  const spec = { project: "shop", source: { repoURL: repository.url, path: "web" } };
  const files = (limits: object, more: object = {}) => ({
    "apps/all.yaml": yaml(
      project("shop", { destinations: [{ server: inCluster, namespace: "shop-*" }], ...limits }),
      application(home, { ...spec, ...more }),
    ),
  });
  const limits = {
    clusterResourceWhitelist: [],
    namespaceResourceBlacklist: [{ group: "", kind: "LimitRange" }],
  };
  const unconfined = application("escape", { source: spec.source });
  const own = [at(home, project("own")), at(home, application("own", { ...spec, project: "own" }))];
  await repository.commit({ ...files(limits), "web/all.yaml": yaml(configMap("a"), unconfined, ...own) });
  const { find, run } = await discoveryRig({
    argo: { argocd: { git: repository.url, path: "apps" }, cluster: "sandbox" },
  });
  expect(await find()).toMatchObject({
    apps: [{ name: home, limits: ["the project shop"] }],
    messages: [
      expect.stringContaining("Application argocd/escape is outside the namespaces of the project shop"),
      expect.stringContaining(`AppProject ${home}/own is rendered under the project shop`),
      expect.stringContaining(`Application ${home}/own is rendered under the project shop`),
    ],
  });
  expect((await run({ app: home })).state).toBe("succeeded");

  const range = { apiVersion: "v1", kind: "LimitRange", metadata: { name: "a" } };
  await repository.commit({ "web/all.yaml": yaml(configMap(home, {}, "default"), clusterRole(home), range) });
  const { error } = await run({ app: home });
  for (const key of ["namespaces", "clusterKinds", "namespacedKinds"])
    expect(error?.message).toContain(`is outside the ${key} of the project shop`);

  await repository.commit(files({ ...limits, namespaceResourceWhitelist: [] }, { novelty: true }));
  await find();
  expect(await run({ app: home })).toMatchObject({ refused: { gate: "barred" } });
});

test("a team's own file leaves neither its limits nor a freeze, by any name for the app or its target", async () => {
  const app = (cluster: string) => ({
    namespace: "default",
    targets: { fast: { cluster } },
  });
  const fine = { cluster: "sandbox", namespace: uniqueName("shop") };
  const repository = await gitRepository({
    "web/towline.yaml": yaml({ apps: { frozen: app("production"), stray: app("sandbox"), fine } }),
    "web/all.yaml": yaml(configMap(uniqueName())),
  });
  const always = { from: "2020-01-01T00:00:00Z", until: "2999-01-01T00:00:00Z" };
  const config = {
    clusters: { production: { kubeconfig: sandbox().kubeconfig } },
    teams: { shop: { apps: ["shop-*"], namespaces: ["shop-*"], sources: [] } },
    freezes: [{ name: "always", ...always, apps: ["shop-*"], targets: ["production"] }],
  };
  const { find, run } = await discoveryRig(
    { shop: { files: { git: repository.url }, team: "shop" } },
    { config },
  );
  expect((await find()).messages).toEqual([]);
  expect((await run({ app: "fine" })).state).toBe("succeeded");
  expect(await run({ app: "frozen" })).toMatchObject({ refused: { gate: "freeze" } });
  expect(await run({ app: "stray" })).toMatchObject(failure("outside the namespaces of the team shop"));
});

test("what a team's app defines is in the team, and is no setting for other apps", async () => {
  const repository = await gitRepository();
  const app = (name: string) => application(name, { source: { repoURL: repository.url, path: name } });
  await repository.commit({
    "apps/all.yaml": yaml(app("shop-root")),
    "shop-root/all.yaml": yaml(
      at("shop-root", app("child")),
      at("shop-root", project("default", { sourceRepos: [] })),
    ),
    "child/all.yaml": yaml(configMap("a")),
  });
  const entries = { argo: { argocd: { git: repository.url, path: "apps" }, cluster: "sandbox" } };
  const teams = { shop: { apps: ["shop-root"], namespaces: ["shop-*"] } };
  const { find, run } = await discoveryRig(entries, { config: { teams } });
  const { apps, messages } = await find();
  expect(messages).toEqual([expect.stringContaining("would be a setting for all apps")]);
  const child = apps.find(({ origin }) => origin.name === "child")?.name ?? "";
  expect(await run({ app: child })).toMatchObject(failure("outside the namespaces of the team shop"));
});
