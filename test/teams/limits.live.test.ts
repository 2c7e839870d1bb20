import { expect, test } from "vitest";
import type { Limits } from "../../src/model/team.ts";
import { readSourceSecret } from "../../src/stages/fetch/source-secret.ts";
import { actions, annotated, configMap, deployment, job, namespace } from "../stages/apply/objects.ts";
import { chartYaml, showing } from "../support/charts.ts";
import { audit, kubectl, kubectlApply, kubectlGet, limitedKubeconfig, uniqueName } from "../support/index.ts";
import { testPipeline } from "../support/pipeline.ts";
import { ageKey } from "../support/sops.ts";
import { stageContext } from "../support/stage.ts";
import { shop as watchedShop } from "../watch/rig.ts";
import { adminOf, at, clusterRole, teamRig } from "./rig.ts";

const outside = (key: string) => `is outside the ${key} of the team shop`;
const failure = (part: string) => ({ state: "failed", error: { message: expect.stringContaining(part) } });
const hook = (event: string) => annotated(job("task"), { "helm.sh/hook": event });
const names = async (kinds: string, namespace: string) =>
  kubectl(["get", kinds, "-n", namespace, "-o", "name"]);

/** Has the inventory list more objects, as anyone with rights in its namespace can. */
async function forge(namespace: string, ...keys: string[]) {
  const [stored] = (await kubectlGet("configmaps", "-n", namespace, "-l", "towline.dev/inventory")).items;
  const [[file, text]] = Object.entries<string>(stored.data);
  const inventory = JSON.parse(text);
  for (const key of keys) inventory.objects[key] = {};
  const patch = JSON.stringify({ data: { [file]: JSON.stringify(inventory) } });
  await kubectl(["patch", "configmap", stored.metadata.name, "-n", namespace, "--patch", patch]);
}

test("an object or a hook beyond the limits refuses the whole deploy, before anything is written", async () => {
  const { shopApp, home, foreign } = await teamRig();
  const app = await shopApp();
  const role = uniqueName("role");
  const beyond = [
    configMap("fine"),
    at(foreign, configMap("stray")),
    at(foreign, hook("post-install")),
    at(home, clusterRole(role)),
    namespace(uniqueName("bank")),
  ];
  const { error } = await app.deploy(beyond);
  expect(error?.message.split("\n")).toEqual([
    "4 objects were refused:",
    ...[
      `ConfigMap ${foreign}/stray ${outside("namespaces")} (shop-*).`,
      `ClusterRole ${role} ${outside("clusterKinds")} (none).`,
      outside("namespaces"),
      `Job ${foreign}/task ${outside("namespaces")}`,
    ].map((part) => expect.stringContaining(part)),
  ]);
  expect(await app.deploy(beyond, { kind: "diff" })).toMatchObject(failure(outside("namespaces")));
  expect(await names("configmaps", home)).not.toMatch(/fine|towline/);
});

test("an app cannot choose another cluster, another namespace or a Kyma remote", async () => {
  const { shopApp, foreign, run } = await teamRig();
  const deploy = async (keys: object) => (await shopApp(keys)).deploy([configMap("a")]);
  expect(await deploy({ cluster: "production" })).toMatchObject(failure(`production ${outside("clusters")}`));
  expect(await deploy({ namespace: foreign })).toMatchObject(failure(outside("namespaces")));
  const request = await (await shopApp()).request([configMap("a")]);
  const sent = (changes: object) =>
    run({ ...request, specs: request.specs?.map((one) => ({ ...one, ...changes })) });
  const remote = { namespace: foreign, kymaName: "a" };
  expect(await sent({ remote })).toMatchObject(failure("outside the clusters of the team shop"));
  const limits = [{ name: "the team shop", namespaces: ["*"] }];
  expect(await sent({ namespace: foreign, limits })).toMatchObject(failure(outside("namespaces")));
});

test("the app's own namespace is created whatever clusterKinds says, but gets no labels", async () => {
  const { shopApp } = await teamRig();
  const own = uniqueName("shop");
  const app = await shopApp({ namespace: own });
  const privileged = namespace(own, { "pod-security.kubernetes.io/enforce": "privileged" });
  expect(await app.deploy([privileged])).toMatchObject(
    failure(`Namespace ${own} ${outside("clusterKinds")}`),
  );
  expect((await app.deploy([namespace(own), configMap("a")])).state).toBe("succeeded");
  expect(await names("configmaps", own)).toContain("configmap/a");
});

test("lookups, owners, logins, Helm's records and SOPS keys reach no further than the team", async () => {
  const key = ageKey();
  const config = {
    encryptionKey: "a key of the teams' test, which is long enough",
    sopsKeys: { bank: { age: key.identity } },
  };
  const { shopApp, home, foreign, changeTeam } = await teamRig({}, { config });
  const refused = async (keys: object, files: Record<string, string>, part: string) => {
    const deploy = await (await shopApp(keys)).deploy(files);
    expect(deploy).toMatchObject(failure(part));
    expect(JSON.stringify(deploy)).not.toContain("vault-code");
  };
  const chart = (lookup: string) => ({
    "Chart.yaml": chartYaml(),
    "templates/a.yaml": showing({ found: `lookup ${lookup} | toJson` }),
  });
  await refused({}, chart(`"v1" "Secret" "${foreign}" "theirs"`), `theirs ${outside("namespaces")}`);
  await refused({}, chart('"v1" "Secret" "" ""'), `every Secret ${outside("namespaces")}`);
  await refused({}, chart('"v1" "Node" "" ""'), outside("clusterKinds"));
  const own = chart(`"v1" "Secret" "${home}" "none"`);
  await refused({ installs: [{ helm: { storageNamespace: foreign } }] }, own, outside("namespaces"));
  expect((await (await shopApp()).deploy(own)).state).toBe("succeeded");

  const plain = { "a.yaml": JSON.stringify(configMap("a")) };
  const owner = { apiVersion: "v1", kind: "Secret", name: "theirs" };
  await refused({ installs: [{ namespace: foreign, template: { owner } }] }, plain, outside("namespaces"));
  const source = { git: "http://127.0.0.1:1/shop.git", secret: { name: "theirs", namespace: foreign } };
  await refused({ source }, {}, `Secret ${foreign}/theirs ${outside("namespaces")}`);

  const stolen = {
    "a.yaml": key.encrypt("a.yaml", JSON.stringify(configMap("a", { a: "vault-code" })), "^data$"),
  };
  const app = await shopApp({ decrypt: "bank" });
  expect(await app.deploy(stolen)).toMatchObject(failure(`"bank" ${outside("sopsKeys")}`));
  changeTeam({ sopsKeys: ["bank"] });
  expect((await app.deploy(stolen)).state).toBe("succeeded");
});

test("narrower limits hold for a rollback, a retry, a correction and a delete, which leave the rest alone", async () => {
  const { shopApp, foreign, changeTeam, run, client, until } = await teamRig({ namespaces: ["*"] });
  const app = await shopApp();
  const first = await app.deploy([
    configMap("a"),
    at(foreign, configMap("b")),
    at(foreign, hook("pre-delete")),
  ]);
  const failed = await app.deploy([at(foreign, configMap("c")), configMap("Invalid")]);
  changeTeam({ namespaces: ["shop-*"] });
  const refused = failure(outside("namespaces"));
  expect(await until((await client.retry(failed.id)).id)).toMatchObject(refused);
  expect(await run({ app: app.name, kind: "correct" })).toMatchObject(refused);
  expect(await run({ app: app.name, kind: "rollback", to: first.id })).toMatchObject(refused);
  expect(await run({ app: app.name, kind: "delete" })).toMatchObject(failure("--skip-hooks"));
  const deleted = await run({ app: app.name, kind: "delete", skipHooks: true });
  expect(Object.values(actions(deleted)).sort()).toEqual(["kept", "pruned"]);
  expect(await names("configmaps,jobs", foreign)).toMatch(/^configmap\/b\n(?!.*(?:job|\/c$))/s);
});

test("an inventory that lists foreign objects shows nothing of them, and prunes none", async () => {
  const { shopApp, home, foreign, run, pipeline } = await teamRig();
  const app = await shopApp();
  await app.deploy([configMap("a")]);
  // Towline takes this mark for a Namespace or CRD that the app shares.
  await kubectl(["annotate", "configmap/theirs", "-n", foreign, "towline.dev/shared=true"]);
  await forge(home, `/ConfigMap/${foreign}/theirs`, `/ConfigMap/${foreign}/absent`);
  const log = await audit({ namespace: foreign, userAgent: "towline" });
  const lane = { app: app.name, target: "sandbox" };
  const { objects } = await pipeline.look(lane, { at: "tree" });
  const unseen = { health: { state: "unknown", message: expect.stringContaining(outside("namespaces")) } };
  expect(objects).toMatchObject([unseen, unseen, { name: "a" }]);
  const identity = { group: "", kind: "ConfigMap", namespace: foreign, name: "theirs" };
  expect(await pipeline.look(lane, { at: "object", identity })).not.toHaveProperty("manifest");
  expect((await run({ app: app.name, kind: "observe" })).state).toBe("succeeded");
  const deploy = await app.deploy([configMap("a")]);
  expect(deploy.objects.filter(({ action }) => action === "kept")).toHaveLength(2);
  expect(await log.requests()).toEqual([]);
});

test("with a service account, the cluster's RBAC decides every request", async () => {
  const team = { serviceAccount: "deployer", namespaces: ["*"] };
  const { shopApp, home, foreign, pipeline } = await teamRig(team);
  const app = await shopApp();
  const account = `system:serviceaccount:${home}:deployer`;
  const forbidden = failure(`User "${account}" cannot get`);
  expect(await app.deploy([configMap("a"), at(foreign, configMap("b"))])).toMatchObject(forbidden);
  expect((await app.deploy([configMap("a")])).state).toBe("succeeded");
  const files = {
    "Chart.yaml": chartYaml(),
    "templates/a.yaml": showing({ a: `lookup "v1" "Secret" "${foreign}" "theirs"` }),
  };
  expect((await (await shopApp()).deploy(files)).error?.message).toContain("forbidden");
  await kubectl(["delete", "rolebinding", "deployer", "-n", home]);
  await expect
    .poll(() => pipeline.look({ app: app.name, target: "sandbox" }, { at: "tree" }).catch(String))
    .toContain(account);
});

test("the watcher goes by the service account's rights, and by the team's limits", async () => {
  const team = { apps: ["shop"], namespaces: ["watched-*"], serviceAccount: "deployer" };
  const rig = await watchedShop({}, { config: { teams: { shop: team } } });
  await kubectlApply(namespace(rig.namespace), adminOf(rig.namespace));
  await rig.deploy([deployment("web")]);
  await rig.watcher();
  await rig.shows({ health: { state: "healthy" } });
  await forge(rig.namespace, "/ConfigMap/kube-system/absent");
  await rig.shows({ health: { state: "unknown", message: expect.stringContaining(outside("namespaces")) } });
  await forge(rig.namespace, "/ConfigMap/watched-by-another/absent");
  await rig.shows({ health: { message: expect.stringContaining("(and 1 more object)"), state: "unknown" } });
});

test("a Namespace is kept when the credentials cannot tell who else uses it", async () => {
  const [home, shared] = [uniqueName("shop"), uniqueName("shared")];
  await kubectlApply(namespace(home));
  const { kubeconfig, user } = await limitedKubeconfig(home);
  const role = {
    ...clusterRole(home),
    rules: [{ apiGroups: [""], resources: ["namespaces"], verbs: ["*"] }],
  };
  const binding = adminOf(home, user.split(":")[3]);
  const roleRef = { ...binding.roleRef, name: home };
  await kubectlApply(role, { ...binding, kind: "ClusterRoleBinding", metadata: role.metadata, roleRef });
  const rig = await testPipeline({ config: { clusters: { sandbox: { kubeconfig } } } });
  const app = await rig.app({ namespace: home, wait: false });
  await app.deploy([configMap("a"), annotated(namespace(shared), { "towline.dev/prune": "enabled" })]);
  const { objects } = await app.deploy([configMap("a")]);
  expect(objects).toContainEqual(
    expect.objectContaining({
      name: shared,
      action: "kept",
      message: expect.stringContaining("cannot tell"),
    }),
  );
  expect(await app.deploy([configMap("a")], { move: true })).toMatchObject(failure("--move needs the right"));
});

test("a source's Secret is read with Towline's rights only if every limit lends it", async () => {
  const { home, foreign } = await teamRig();
  const account = { name: "Flux", serviceAccount: { name: "deployer" } };
  const lending = { ...account, logins: [`${foreign}/theirs`] };
  const read = (...limits: Limits[]) =>
    readSourceSecret(foreign, "theirs", stageContext({ spec: { namespace: home }, limits }));
  expect(await read(lending)).toHaveProperty("data.password");
  await expect(read(account)).rejects.toThrow("forbidden");
  await expect(read(lending, { name: "the team shop", namespaces: [home] })).rejects.toThrow(
    outside("namespaces"),
  );
  await expect(read(lending, { name: "a team", serviceAccount: { name: "other" } })).rejects.toThrow(
    "Name the same one",
  );
});
