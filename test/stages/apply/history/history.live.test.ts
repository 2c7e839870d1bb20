import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import type { DeployRequest } from "../../../../src/api/client.ts";
import {
  audit,
  createNamespace,
  kubectl,
  kubectlGet,
  limitedKubeconfig,
  uniqueName,
} from "../../../support/index.ts";
import { testPipeline } from "../../../support/pipeline.ts";

function configMap(name: string, data: object = {}, metadata: object = {}) {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { name, ...metadata }, data };
}

const settings = (colour: string, metadata?: object) => configMap("settings", { colour }, metadata);
const hook = (event: string, namespace?: string) =>
  configMap(event, {}, { namespace, annotations: { "helm.sh/hook": event } });

/** An install with a Redis of its own, as a CI job has. Like a command, it recalls before it rolls back or deletes. */
async function runner(name: string, config: object = {}) {
  const pipeline = await testPipeline({ config: { history: { cluster: true }, ...config } });
  const app = await pipeline.app({}, name);
  const recall = () => app.deploy(undefined, { kind: "recall" });
  const ask = async (kind: DeployRequest["kind"], options: Partial<DeployRequest> = {}) => {
    await recall();
    return app.deploy(undefined, { kind, ...options });
  };
  const history = async () => (await pipeline.client.list({ app: name })).map(({ id }) => id);
  const lane = async () => (await pipeline.client.lanes(name))[0];
  return { ...pipeline, deploy: app.deploy, request: app.request, recall, ask, history, lane };
}

async function colourIn(namespace: string) {
  return (await kubectlGet("configmap", "settings", "-n", namespace)).data.colour;
}

async function secretsIn(namespace: string): Promise<string[]> {
  const { items } = await kubectlGet("secrets", "-n", namespace);
  return items.map(({ metadata }: { metadata: { name: string } }) => metadata.name);
}

test("an outdated Redis gets the other's releases in their places, and the cluster keeps the newest", async () => {
  const name = uniqueName("app");
  const config = { history: { cluster: true, keep: 3 } };
  const [a, b] = await Promise.all([runner(name, config), runner(name, config)]);
  const red = await a.deploy([settings("red")]);
  const blue = await b.deploy([settings("blue")]);
  const green = await a.deploy([settings("green")]);
  await a.recall();
  expect(await a.history()).toEqual([green.id, blue.id, red.id]);

  const rollback = await b.ask("rollback");
  expect(rollback).toMatchObject({ state: "succeeded", basedOn: blue.id });
  expect(await a.ask("rollback")).toMatchObject({ refused: { gate: "rolled-back" } });
  expect(await a.lane()).toMatchObject({ applied: { id: rollback.id }, suspension: { suspended: true } });
  expect((await a.lane())?.outranked).toBeUndefined();
  expect(await secretsIn(name)).toEqual(
    [blue, green, rollback].map(({ id }) => `towline.${name}.sandbox.${id}.1`).sort(),
  );

  const deletion = await b.ask("delete");
  await a.recall();
  expect(await a.lane()).toMatchObject({ latest: { id: deletion.id, kind: "delete" }, applied: undefined });
});

test("neither an unchanged deploy nor a recall writes, and a rollback then goes to the release before", async () => {
  const name = uniqueName("app");
  const [a, b] = await Promise.all([runner(name), runner(name)]);
  const red = await a.deploy([settings("red")]);
  await a.deploy([settings("blue")]);
  const recorded = await audit({ namespace: name });
  await b.deploy([settings("blue")]);
  await b.recall();
  expect(await recorded.writes()).toEqual([]);
  expect(await b.ask("rollback")).toMatchObject({ state: "succeeded", basedOn: red.id });
});

test("a rollback after another's failed deploy restores the last release", async () => {
  const name = uniqueName("app");
  const [a, b] = await Promise.all([runner(name), runner(name)]);
  await a.deploy([settings("red")]);
  const blue = await a.deploy([settings("blue")]);
  const failed = await a.deploy([settings("green"), hook("post-upgrade", uniqueName("absent"))]);
  await b.recall();
  expect(await b.lane()).toMatchObject({
    latest: { id: failed.id, error: failed.error },
    applied: { id: blue.id },
  });
  expect(await b.ask("rollback")).toMatchObject({ state: "succeeded", basedOn: blue.id });
  expect(await colourIn(name)).toBe("blue");
});

test("a release that was not kept is named, and no rollback goes past it unasked", async () => {
  const name = uniqueName("app");
  const [a, b] = await Promise.all([runner(name), runner(name, { history: { cluster: false } })]);
  await a.deploy([settings("red")]);
  await a.deploy([settings("blue")]);
  const green = await b.deploy([settings("green")]);
  expect((await a.recall()).warnings).toEqual([expect.stringContaining(green.id)]);
  expect(await a.lane()).toMatchObject({ latest: { id: green.id }, outranked: { deploy: green.id } });
  await expect(a.ask("rollback")).rejects.toThrow("--to");
  expect((await a.ask("delete")).warnings).toEqual([expect.stringContaining("delete hooks")]);
});

test("a release from the cluster writes outside its namespace only once that is confirmed", async () => {
  const [name, other] = [uniqueName("app"), await createNamespace()];
  const [a, b] = await Promise.all([runner(name), runner(name)]);
  const role = { apiVersion: "rbac.authorization.k8s.io/v1", kind: "ClusterRole", metadata: { name } };
  await a.deploy([settings("red", { namespace: other }), hook("pre-delete", other)]);
  const blue = await a.deploy([settings("blue", { namespace: other }), hook("pre-delete", other), role]);

  expect((await b.ask("rollback")).error?.message).toContain(
    `it: ConfigMap ${other}/settings, ClusterRole ${name}.`,
  );
  expect((await b.ask("delete")).error?.message).toContain(`it: ConfigMap ${other}/pre-delete.`);
  await kubectl(["delete", "clusterrole", name]);
  expect((await b.ask("correct")).state).toBe("failed");
  await expect(kubectlGet("clusterrole", name)).rejects.toThrow("not found");
  await expect(b.deploy(undefined, { promote: blue.id })).rejects.toThrow("cannot be promoted");
  expect(await colourIn(other)).toBe("blue");

  expect((await b.ask("rollback", { trustRelease: true })).state).toBe("succeeded");
  expect(await colourIn(other)).toBe("red");
  expect(await b.ask("delete", { skipHooks: true })).toMatchObject({ state: "succeeded", hooks: [] });
});

test("a key vouches for a release, however large, and a lost key costs only what it sealed", async () => {
  const [name, other] = [uniqueName("app"), await createNamespace()];
  const keyed = (encryptionKey: string) => runner(name, { encryptionKey });
  const [a, b, c] = await Promise.all([keyed("lost"), keyed("kept"), keyed("kept")]);
  const bulk = ["b", "c"].map((one) => configMap(one, { noise: randomBytes(600_000).toString("base64") }));
  const red = await a.deploy([settings("red")]);
  const blue = await b.deploy([settings("blue"), ...bulk, hook("pre-delete", other)]);
  expect((await secretsIn(name)).filter((secret) => secret.includes(blue.id))).toHaveLength(2);

  expect((await c.recall()).warnings).toEqual([expect.stringMatching(`${red.id}.*encryptionKey lacks`)]);
  expect(await c.ask("delete")).toMatchObject({ state: "succeeded", hooks: [{ state: "succeeded" }] });
  expect(await secretsIn(name)).toEqual([]);
});

test("a second lane to one inventory leaves the first lane's deploys alone", async () => {
  const name = uniqueName("app");
  const a = await runner(name);
  const red = await a.deploy([settings("red")]);
  const request = await a.request(undefined, { kind: "recall" });
  const specs = request.specs?.map((spec) => ({ ...spec, target: "other", copyOf: { target: "sandbox" } }));
  await a.run({ ...request, specs });
  await a.run({ ...request, specs });
  expect(await a.client.get(red.id)).toEqual(red);
  expect(await a.client.list({ app: name, target: "other" })).toMatchObject([{ createdAt: red.createdAt }]);
});

test("without the right to Secrets a deploy succeeds, and says what is lost", async () => {
  const name = await createNamespace();
  const { kubeconfig } = await limitedKubeconfig(name, [
    { apiGroups: [""], resources: ["configmaps"], verbs: ["*"] },
  ]);
  const a = await runner(name, { clusters: { sandbox: { kubeconfig } } });
  expect(await a.deploy([settings("red")])).toMatchObject({
    state: "succeeded",
    warnings: [expect.stringContaining("cannot show it, roll back to it or run its delete hooks")],
  });
  expect((await a.ask("delete")).state).toBe("succeeded");
});
