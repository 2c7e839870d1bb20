import { cp, readdir, readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { release } from "../support/manifests.ts";
import { checkAnonymous, clusterObjects, type Studio } from "./studio.ts";

/** Two releases of a directory, deployed to the current context with no config. */
export async function recordEmbedded(studio: Studio) {
  const [site, namespace] = [await studio.site("embedded"), "release-embedded"];
  const logs: Record<string, unknown> = {};
  for (const version of ["v1", "v2"]) {
    await site.write({ "shop/objects.yaml": String(release("shop", version)["objects.yaml"]) });
    const flags = ["--from", "./shop", "-n", namespace, "--kubeconfig", studio.kubeconfig];
    const [{ id }] = (await site.json(["deploy", "shop", ...flags])).deploys;
    logs[id] = (await site.json(["logs", id])).logs;
  }
  const { deploys } = await site.json(["history", "shop"]);

  // The rest of the state directory is Redis's own log, and caches.
  const data = site.path("state/redis/appendonlydir");
  for (const name of await readdir(data)) checkAnonymous(studio, await readFile(join(data, name), "latin1"));
  const state = join(studio.output, "embedded/state");
  await rm(state, { recursive: true, force: true });
  await cp(data, join(state, "redis/appendonlydir"), { recursive: true });
  await studio.save("embedded/cluster.json", await clusterObjects(studio, namespace));
  await studio.save("embedded/recording.json", { namespace, deploys, logs });
}
