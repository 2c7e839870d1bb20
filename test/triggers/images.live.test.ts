import { expect, onTestFinished, test } from "vitest";
import which from "which";
import { freePort } from "../../src/sandbox/ports.ts";
import { tgz } from "../formats/archive/tar.ts";
import { liveValue, settings } from "../pipeline/objects.ts";
import { pushLayers } from "../registry/push.ts";
import { runDistribution } from "../registry/servers.ts";
import { deployment, imagesOf, placeholder } from "../stages/resolve/objects.ts";
import { helm, packageChart } from "../support/charts.ts";
import { eventually, gitRepository, kubectlGet, sandbox, uniqueName } from "../support/index.ts";
import { registryPush, webhookSecret } from "../support/webhooks.ts";
import { file, serverWith } from "./rig.ts";

const push = (image: string, tag: string) => pushLayers(image, tag, []);
const liveImages = async (namespace: string) =>
  imagesOf(await kubectlGet("deployment", "web", "--namespace", namespace));

/** Two images at 1.0: `web` under a rule, and `side` in a placeholder. */
async function shop(keys: object = {}) {
  const { registry } = sandbox();
  const [web, side] = [`${registry}/${uniqueName("web")}`, `${registry}/${uniqueName("side")}`];
  const objects = file(deployment("web", { web, side: placeholder(side) }));
  const [repository] = await Promise.all([gitRepository(objects), push(web, "1.0"), push(side, "1.0")]);
  const rig = await serverWith(
    { shop: { source: { git: repository.url }, images: [{ image: web, range: "^1" }], ...keys } },
    { config: { registries: { [registry]: { insecure: true } } } },
  );
  const tags = async () => (await liveImages(rig.namespace("shop"))).map((image) => image.split(":").at(-1));
  return { ...rig, repository, web, side, tags };
}

test("a new tag updates that image alone, and brings no commit to a lane that takes no pushes", async () => {
  const { run, deliver, repository, web, side, tags } = await shop({ triggers: ["image"] });
  const { revision } = await run({ app: "shop" });
  await repository.commit({ "more.yaml": JSON.stringify(settings("unreleased")) });
  await Promise.all([push(web, "1.1"), push(web, "2.0"), push(side, "1.1")]);

  const objects = [{ kind: "Deployment", action: "updated" }];
  expect(await deliver(registryPush(web, "2.0"))).toMatchObject([{ state: "succeeded", revision, objects }]);
  expect(await tags()).toEqual(["1.1", "1.0"]);
  expect(await deliver(registryPush(side, "1.1"))).toMatchObject([{ state: "succeeded", revision, objects }]);
  expect(await tags()).toEqual(["1.1", "1.1"]);
});

test("an app that is only a chart keeps its version through an image update", async () => {
  const { registry } = sandbox();
  const [name, image] = [uniqueName("chart"), `${registry}/${uniqueName("web")}`];
  const publish = async (version: string) => {
    const templates = { "templates/web.yaml": JSON.stringify(deployment("web", { web: image })) };
    const { path } = await packageChart(name, version, templates);
    await helm(["push", "--plain-http", path, `oci://${registry}/charts`]);
  };
  const installs = [{ helm: { chart: `oci://${registry}/charts/${name}`, version: "^1" } }];
  const { run, deliver, namespace } = await serverWith(
    { shop: { installs, images: [{ image }], triggers: ["image"] } },
    { config: { registries: { [registry]: { insecure: true } } } },
  );
  await Promise.all([publish("1.0.0"), push(image, "1.0")]);
  const { revision } = await run({ app: "shop" });
  await Promise.all([publish("1.1.0"), push(image, "1.1")]);
  expect(await deliver(registryPush(image, "1.1"))).toMatchObject([{ state: "succeeded", revision }]);
  expect(await liveImages(namespace("shop"))).toEqual([`${image}:1.1`]);
  expect((await kubectlGet("configmap", name, "-n", namespace("shop"))).data.version).toBe("1.0.0");
});

test("a new tag neither installs an app nor brings a deleted one back", async () => {
  const { run, call, web } = await shop();
  expect((await call(...registryPush(web, "1.0"))).status).toBe(200);
  await run({ app: "shop" });
  expect(await run({ app: "shop", kind: "delete" })).toMatchObject({ state: "succeeded" });
  expect((await call(...registryPush(web, "1.0"))).status).toBe(200);
});

test("an event that names another tag deploys the app whose source is that repository, unless it is deleted", async () => {
  const { registry } = sandbox();
  const artifact = `${registry}/${uniqueName("manifests")}`;
  const content = tgz(file(settings("pushed")));
  await pushLayers(artifact, "stable", [
    { mediaType: "application/vnd.oci.image.layer.v1.tar+gzip", content },
  ]);
  const { run, call, deliver, namespace } = await serverWith(
    { shop: { source: { oci: `oci://${artifact}:stable` } } },
    { config: { registries: { [registry]: { insecure: true } } } },
  );
  expect(await deliver(registryPush(artifact, "1.1"))).toMatchObject([{ state: "succeeded" }]);
  expect(await liveValue(namespace("shop"))).toBe("pushed");
  await run({ app: "shop", kind: "delete" });
  expect((await call(...registryPush(artifact, "1.1"))).status).toBe(200);
  expect(await deliver(registryPush(artifact, "stable"))).toMatchObject([{ state: "succeeded" }]);
});

test("a poll of images finds a new tag before the cache expires, and keeps the revision", async () => {
  const { run, repository, settled, web, tags } = await shop({ triggers: ["image"], poll: { images: "1s" } });
  const { revision } = await run({ app: "shop" });
  await repository.commit({ "more.yaml": JSON.stringify(settings("unreleased")) });
  await push(web, "1.1");
  await eventually(async () => expect(await tags()).toEqual(["1.1", "1.0"]));
  expect(await settled("shop")).toMatchObject([{ revision, trigger: { kind: "poll" } }, { revision }]);
});

test("a push to CNCF Distribution deploys its new tag", async ({ skip }) => {
  skip(!which.sync("docker-registry", { nothrow: true }), "docker-registry is not installed");
  const host = `127.0.0.1:${await freePort()}`;
  const image = `${host}/team/web`;
  const repository = await gitRepository(file(deployment("web", { web: image })));
  const { url, run, namespace } = await serverWith(
    { shop: { source: { git: repository.url }, images: [{ image }] } },
    { config: { registries: { [host]: { insecure: true } } } },
  );
  const headers = { Authorization: [`Bearer ${webhookSecret}`] };
  const endpoints = [{ name: "towline", url: `${url}/webhooks/registry`, headers }];
  onTestFinished((await runDistribution({ http: { addr: host }, notifications: { endpoints } })).stop);

  await push(image, "1.0");
  await run({ app: "shop" });
  await push(image, "1.1");
  await eventually(async () => expect(await liveImages(namespace("shop"))).toEqual([`${image}:1.1`]));
});
