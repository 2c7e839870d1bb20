import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { Redis } from "ioredis";
import { configMap, deployment, manifests, release } from "../support/manifests.ts";
import { dumpRedis, sealOf } from "../support/redis-dump.ts";
import { access, type Json, repositoryUrl, type Site, type Tree, until } from "../support/site.ts";
import { checkAnonymous, clusterObjects, type Studio } from "./studio.ts";

const keptImages = [{ image: "registry.example.com/web", resultImage: "registry.example.com/web:2.0" }];

const crashingPod = {
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name: "rejected" },
  spec: { restartPolicy: "Never", containers: [{ name: "web", image: "web:crash" }] },
};

const chart = {
  "Chart.yaml": "apiVersion: v2\nname: chart\nversion: 1.0.0\n",
  // It has no lookup, so only the lane's note can keep the password.
  "templates/secret.yaml":
    "apiVersion: v1\nkind: Secret\nmetadata:\n  name: chart\ndata:\n  password: {{ randAlphaNum 16 | b64enc }}\n",
};

/** One app for each state that a lane can be left in, with the keys that it needs besides the usual ones. */
const appKeys = {
  history: {},
  suspended: {},
  "suspended-push": {},
  "rolled-back": {},
  rejected: { rollback: "onFailure" },
  images: {},
  chart: {},
  inventory: {},
  undeleted: {},
  outbox: {},
  queued: { source: { dir: "./queued" } },
  waiting: {},
  dependant: { dependsOn: ["waiting"] },
  retrying: { cluster: "flaky" },
};

function ended(deploy: Json, state = "succeeded"): string {
  if (deploy.state !== state) throw new Error(`Expected a deploy that ${state}: ${JSON.stringify(deploy)}`);
  return deploy.id;
}

/** Gives the ids that tests ask for by name. */
async function makeHistory(site: Site) {
  async function deploy(app: string, files: Tree, request: object = {}, headers?: Record<string, string>) {
    await site.commit({ branch: app, files });
    return site.request({ app, ...request }, headers);
  }
  async function suspend(app: string) {
    const { deploys } = await site.call(`POST /api/v1/apps/${app}/suspend`, { reason: "Stocktaking" });
    ended(await site.finished(deploys[0].id));
  }

  const first = ended(await deploy("history", release("history", "v1")));
  ended(await site.push("history", release("history", "v2")));
  ended(await deploy("history", { "objects.yaml": "kind: [" }), "failed");
  const keyed = ended(
    await deploy("history", release("history", "v3"), {}, { "idempotency-key": "build-3" }),
  );

  for (const app of ["suspended", "suspended-push", "rolled-back", "rejected", "undeleted", "waiting"])
    ended(await deploy(app, release(app, "v1")));
  await suspend("suspended");
  await suspend("suspended-push");
  const refusals = [
    ended(await deploy("suspended", release("suspended", "v2")), "failed"),
    ended(await site.push("suspended-push", release("suspended-push", "v2")), "failed"),
  ];

  ended(await deploy("rolled-back", release("rolled-back", "v2")));
  ended(await site.request({ app: "rolled-back", kind: "rollback" }));

  ended(await site.push("rejected", release("rejected", "v2", crashingPod)), "failed");
  await until("the automatic rollback", async () => {
    const [latest] = (await site.call("GET /api/v1/deploys?app=rejected")).deploys;
    return latest.kind === "rollback" && latest.state === "succeeded";
  });

  for (const app of ["images", "inventory"])
    ended(await deploy(app, release(app, "v1", deployment(app)), { fixedImages: keptImages }));
  await suspend("inventory");
  ended(await deploy("chart", chart));
  return { first, keyed, refusals };
}

/** No server may run, since it would empty the outbox. */
async function leaveWorkUndone(site: Site, stopWorkers: () => Promise<unknown>) {
  const submit = async (args: string[], status = 0): Promise<string> =>
    (await site.json(args, status)).deploys[0].id;
  const detach = (app: string) => submit(["deploy", app, "--detach"]);
  const waits = (id: string) =>
    until(`${id} to wait`, async () => (await site.json(["status", id])).deploys[0].state === "waiting");
  const writeQueued = (version: string) =>
    site.write({ "queued/objects.yaml": String(release("queued", version)["objects.yaml"]) });

  await site.commit({ branch: "outbox", files: release("outbox", "v1") });
  const outbox = [await submit(["deploy", "outbox"])];
  await site.commit({ branch: "outbox", files: { "objects.yaml": "kind: [" } });
  outbox.push(await submit(["deploy", "outbox"], 1));
  await writeQueued("v1");
  await submit(["deploy", "queued"]);

  // The pod is not scheduled until a test removes its gate.
  const gated = deployment("waiting", { schedulingGates: [{ name: "example.com/test" }] });
  const lastWave = configMap("waiting", "v2", { "argocd.argoproj.io/sync-wave": "1" });
  await site.commit(
    { branch: "waiting", files: manifests(gated, lastWave) },
    { branch: "dependant", files: release("dependant", "v1") },
    { branch: "retrying", files: release("retrying", "v1") },
  );
  const waiting = await detach("waiting");
  await waits(waiting);
  const [dependant, retrying] = await Promise.all([detach("dependant"), detach("retrying")]);
  await Promise.all([waits(dependant), waits(retrying)]);
  await stopWorkers();

  await writeQueued("v2");
  const queued = await detach("queued");
  await writeQueued("v3");
  const behind = await detach("queued");
  const deletion = await submit(["delete", "undeleted", "--yes", "--detach"]);
  await site.json(["cancel", deletion]);
  return { outbox, waiting, dependant, retrying, queued, behind, deletion };
}

export async function recordShared(studio: Studio, name: string, encryptionKey?: string) {
  const [site, url, namespace] = [await studio.site(name), await studio.redis(), `release-${name}`];
  const outage = createServer((_, response) => response.writeHead(503).end()).listen(0, "127.0.0.1");
  await once(outage.unref(), "listening");
  await site.write({
    "flaky.json": JSON.stringify({
      "current-context": "flaky",
      clusters: [
        { name: "flaky", cluster: { server: `http://127.0.0.1:${(outage.address() as AddressInfo).port}` } },
      ],
      contexts: [{ name: "flaky", context: { cluster: "flaky" } }],
    }),
  });
  const apps = Object.fromEntries(
    Object.entries(appKeys).map(([app, keys]) => [
      app,
      { source: { git: repositoryUrl(name), ref: app }, cluster: "staging", namespace, ...keys },
    ]),
  );
  const clusters = { staging: { kubeconfig: studio.kubeconfig }, flaky: { kubeconfig: "./flaky.json" } };
  await site.configure({ ...access, redis: { url }, encryptionKey, clusters, apps });

  const workers = ["fetch", "render", "resolve", "apply"].map((stage) => site.start(["worker", stage]));
  const server = await site.serve("--no-workers");
  const finished = await makeHistory(site);
  await server.stop();
  const undone = await leaveWorkUndone(site, () => Promise.all(workers.map(({ stop }) => stop())));

  const redis = new Redis(url);
  const dump = await dumpRedis(redis).finally(() => redis.disconnect());
  const recordedAt = new Date().toISOString();
  const objects = await clusterObjects(studio, namespace);

  await site.serve("--no-workers");
  const { deploys } = await site.call("GET /api/v1/deploys?limit=500");
  const logs: Record<string, unknown> = {};
  for (const { id } of deploys) logs[id] = (await site.call(`GET /api/v1/deploys/${id}/logs`)).logs;
  await site.close();

  const text = JSON.stringify([dump, objects]);
  const sealed = [...text.matchAll(/"base64":"([^"]+)"/g)].map(([, value]) =>
    Buffer.from(String(value), "base64"),
  );
  checkAnonymous(studio, [text, ...sealed.map(sealOf(encryptionKey).open)].join("\n"));
  const ids = { ...finished, ...undone };
  await studio.save(`${name}/redis.json`, dump);
  await studio.save(`${name}/cluster.json`, objects);
  await studio.save(`${name}/recording.json`, {
    recordedAt,
    namespace,
    encryptionKey,
    ids,
    apps,
    commits: site.commits,
    deploys,
    logs,
  });
}
