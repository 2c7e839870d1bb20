import { cp } from "node:fs/promises";
import { expect, it } from "vitest";
import { tempDirectory } from "../support/files.ts";
import { sandbox } from "../support/sandbox.ts";
import { executable } from "../support/towline.ts";
import { fixture, fixturePath, only, releases, restoreObjects, versions } from "./releases.ts";
import { release } from "./support/manifests.ts";
import { Site } from "./support/site.ts";

// The state holds only finished deploys, which no age limit removes, so its times are left as they are.
it.each(releases)("reads, rolls back and deploys from the state directory that %s left", async (id) => {
  const { namespace, deploys, logs } = fixture(id, "embedded/recording.json");
  const site = await Site.create({ executable, directory: await tempDirectory(), name: "embedded" });
  await cp(fixturePath(id, "embedded/state"), site.path("state"), { recursive: true });
  await restoreObjects(namespace, fixture(id, "embedded/cluster.json"));

  expect((await site.json(["history", "shop"])).deploys).toMatchObject(deploys);
  expect((await site.json(["logs", deploys[0].id])).logs).toMatchObject(logs[deploys[0].id]);

  const cluster = ["--kubeconfig", sandbox().kubeconfig];
  await site.json(["rollback", "shop", ...cluster]);
  expect(await versions(namespace, "shop")).toEqual(only("shop", "v1"));

  await site.write({ "shop/objects.yaml": String(release("shop", "v3")["objects.yaml"]) });
  await site.json(["deploy", "shop", "--from", "./shop", "-n", namespace, "--resume", ...cluster]);
  expect(await versions(namespace, "shop")).toEqual(only("shop", "v3"));
});
