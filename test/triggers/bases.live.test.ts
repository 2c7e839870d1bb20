import { expect, test } from "vitest";
import { liveValue, settings } from "../pipeline/objects.ts";
import { gitRepository } from "../support/index.ts";
import { gitHubPush } from "../support/webhooks.ts";
import { file, serverWith } from "./rig.ts";

const listing = (...resources: string[]) => ({ "kustomization.yaml": JSON.stringify({ resources }) });
const baseOf = (value: string) => ({ ...listing("objects.yaml"), ...file(settings(value)) });

test("a push to a base, or to its base, deploys the apps that follow that branch, on any server", async () => {
  const inner = await gitRepository(baseOf("start"));
  const outer = await gitRepository(listing(`${inner.url}//.`));
  const pinned = await outer.git("rev-parse", "HEAD");
  const overlays = await gitRepository({
    "main/kustomization.yaml": `resources: ["${outer.url}//.?ref=main"]`,
    "pinned/kustomization.yaml": `resources: ["${outer.url}//.?ref=${pinned}"]`,
  });
  const at = (path: string) => ({ source: { git: overlays.url, path } });
  const apps = { shop: at("main"), pinned: at("pinned"), manual: { ...at("main"), triggers: [] } };
  const { run, prefix, namespace } = await serverWith(apps);
  await Promise.all(Object.keys(apps).map((app) => run({ app })));

  const { deliver, call } = await serverWith(apps, { prefix, stages: [] });
  expect(await deliver(gitHubPush(outer.url))).toMatchObject([{ app: "shop", state: "succeeded" }]);
  expect((await call(...gitHubPush(outer.url, { ref: "refs/heads/topic" }))).status).toBe(200);
  await inner.commit(baseOf("pushed"));
  expect(await deliver(gitHubPush(inner.url))).toMatchObject([{ app: "shop" }, { app: "pinned" }]);
  expect(await liveValue(namespace("shop"))).toBe("pushed");
});

test("a base is followed through a failure and a deploy of another ref, until it is dropped or the app deleted", async () => {
  const base = await gitRepository(listing("missing.yaml"));
  const overlay = await gitRepository(baseOf("own"));
  await overlay.git("tag", "without");
  await overlay.commit(listing(`${base.url}//.?ref=main`));
  const { run, deliver, call, namespace } = await serverWith({ shop: { source: { git: overlay.url } } });
  const push = gitHubPush(base.url);

  expect(await run({ app: "shop" })).toMatchObject({ error: { stage: "fetch" } });
  await base.commit(baseOf("mended"));
  expect(await deliver(push)).toMatchObject([{ state: "succeeded" }]);

  await run({ app: "shop", ref: "without" });
  await deliver(push);
  expect(await liveValue(namespace("shop"))).toBe("mended");

  await run({ app: "shop", kind: "delete" });
  expect((await call(...push)).status).toBe(200);

  await overlay.commit(baseOf("own"));
  expect(await run({ app: "shop" })).toMatchObject({ state: "succeeded" });
  expect((await call(...push)).status).toBe(200);
});
