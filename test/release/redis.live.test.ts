import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { Redis } from "ioredis";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { eventually } from "../support/eventually.ts";
import { tempDirectory } from "../support/files.ts";
import { kubectl, kubectlGet } from "../support/kubectl.ts";
import { startRedis } from "../support/redis-server.ts";
import { sandbox } from "../support/sandbox.ts";
import { executable } from "../support/towline.ts";
import { fixture, only, releases, restoreObjects, versions } from "./releases.ts";
import { deployment, release } from "./support/manifests.ts";
import { loadRedis, type Shift, shiftFrom } from "./support/redis-dump.ts";
import { access, type Json, Site } from "./support/site.ts";

const recordings = releases.flatMap((id) => ["plain", "encrypted"].map((name) => [name, id] as const));

function succeeded(deploy: Json) {
  expect(deploy.state, deploy.error?.message).toBe("succeeded");
  return deploy;
}

describe.concurrent.each(recordings)("the %s Redis that %s left", (name, id) => {
  const recording = fixture(id, name, "recording.json");
  const { namespace, ids, encryptionKey } = recording;
  const objects: Json[] = fixture(id, name, "cluster.json");
  const stops: (() => unknown)[] = [];
  const told: Json[] = [];
  let site: Site;
  let shift: Shift;
  /** The history as the current code gave it before any worker ran. */
  let listed: Json[];

  const shifted = (value: Json) => JSON.parse(shift(JSON.stringify(value)));
  const recorded = (deploy: string) => shifted(recording.deploys.find(({ id }: Json) => id === deploy));
  const live = (app: string) => versions(namespace, app);
  const lane = async (app: string) => (await site.call(`GET /api/v1/apps?app=${app}`)).lanes[0];
  const imageOf = async (app: string) =>
    (await kubectlGet("deployment", app, "-n", namespace)).spec.template.spec.containers[0].image;
  const finalOnes = () => recording.deploys.filter(({ finishedAt }: Json) => finishedAt);

  async function openSite(config: object) {
    const opened = await Site.create({ executable, directory: await tempDirectory(), name });
    stops.push(() => opened.close());
    const cluster = { kubeconfig: sandbox().kubeconfig };
    await opened.commit(...recording.commits);
    // The cluster `flaky` was down during the recording, and is now back.
    await opened.configure({
      clusters: { staging: cluster, flaky: cluster },
      apps: recording.apps,
      ...config,
    });
    return opened;
  }

  beforeAll(async () => {
    const server = await startRedis();
    stops.push(server.stop);
    // The shared receiver closes with a test, and this one must outlive them all.
    const receiver = createServer(async (request, response) => {
      told.push(JSON.parse(await text(request)));
      response.end();
    }).listen(0, "127.0.0.1");
    stops.push(() => receiver.close().closeAllConnections());
    await once(receiver, "listening");
    const url = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`;
    const notifications = [{ kind: "webhook", url, states: ["succeeded", "failed", "cancelled"] }];
    site = await openSite({ ...access, redis: { url: server.url }, encryptionKey, notifications });

    shift = shiftFrom(recording.recordedAt);
    const redis = new Redis(server.url);
    stops.push(() => redis.disconnect());
    await Promise.all([
      restoreObjects(namespace, shifted(objects)),
      loadRedis(redis, fixture(id, name, "redis.json"), shift, encryptionKey),
    ]);
    const reader = await site.serve("--no-workers");
    listed = (await site.call("GET /api/v1/deploys?limit=500")).deploys;
    await reader.stop();
    await site.serve();
  });

  afterAll(async () => {
    for (const stop of stops.reverse()) await stop();
  });

  it.sequential("lists its history in order, unfinished deploys included", () => {
    // Whether a refusal belongs in the history is not part of the format.
    const withoutRefusals = (deploys: Json[]) => deploys.filter(({ id }) => !ids.refusals.includes(id));
    const outline = ({ id, kind, app, target, state, trigger, createdAt }: Json) => ({
      id,
      kind,
      app,
      target,
      state,
      trigger,
      createdAt,
    });
    expect(withoutRefusals(listed).map(outline)).toEqual(
      withoutRefusals(shifted(recording.deploys)).map(outline),
    );
  });

  it.sequential("gives each finished deploy and its log whole", async () => {
    expect(finalOnes().length).toBeGreaterThan(20);
    for (const { id } of finalOnes()) {
      expect(await site.call(`GET /api/v1/deploys/${id}`)).toMatchObject(recorded(id));
      expect((await site.call(`GET /api/v1/deploys/${id}/logs`)).logs).toMatchObject(
        shifted(recording.logs[id]),
      );
    }
  });

  // From here on, each test changes only lanes of its own, so they run at the same time.
  it("delivers the outcomes in its outbox", async () => {
    for (const id of [...ids.outbox, ids.deletion]) {
      const { kind, app, target, state, trigger, finishedAt, error } = recorded(id);
      await eventually(() =>
        expect(told.find(({ deploy }) => deploy.id === id)).toMatchObject({
          event: `deploy.${state}`,
          deploy: { kind, app, target, state, trigger, finishedAt, ...(error && { error }) },
        }),
      );
    }
  });

  it("runs a queued deploy, then the one behind it, from the directories packed with them", async () => {
    const [first, second] = [
      succeeded(await site.finished(ids.queued)),
      succeeded(await site.finished(ids.behind)),
    ];
    expect(first.objects).toContainEqual(
      expect.objectContaining({ name: "queued-only-v2", action: "created" }),
    );
    expect(second.objects).toContainEqual(
      expect.objectContaining({ name: "queued-only-v2", action: "pruned" }),
    );
    expect(await live("queued")).toEqual(only("queued", "v3"));
  });

  it("goes on from the middle of an apply to its later wave and its prune, and then to a dependant", async () => {
    const pod = await eventually(async () => {
      const { items } = await kubectlGet("pods", "-n", namespace, "--selector=app=waiting");
      expect(items).toHaveLength(1);
      return items[0].metadata.name;
    });
    expect(await live("waiting")).toEqual(only("waiting", "v1"));
    expect(await live("dependant")).toEqual({});

    await kubectl([
      "patch",
      "pod",
      pod,
      "-n",
      namespace,
      "--type=merge",
      '--patch={"spec":{"schedulingGates":null}}',
    ]);
    const waited = succeeded(await site.finished(ids.waiting));
    // Only the checkpoint knows that the Deployment was created, since it exists by now.
    expect(waited.objects).toContainEqual(
      expect.objectContaining({ kind: "Deployment", action: "created", ready: true }),
    );
    expect(await live("waiting")).toEqual({ waiting: "v2" });
    expect(
      (await site.call(`GET /api/v1/deploys/${ids.waiting}/logs`)).logs.slice(
        0,
        recording.logs[ids.waiting].length,
      ),
    ).toMatchObject(shifted(recording.logs[ids.waiting]));

    const dependant = succeeded(await site.finished(ids.dependant));
    expect(Date.parse(dependant.finishedAt)).toBeGreaterThan(Date.parse(waited.finishedAt));
    expect(await live("dependant")).toEqual(only("dependant", "v1"));
  });

  it("tries a deploy again that waited for a retry", async () => {
    succeeded(await site.finished(ids.retrying));
    expect(await live("retrying")).toEqual(only("retrying", "v1"));
  });

  it("answers a repeated idempotency key with the first request's deploy", async () => {
    const { deploys } = await site.call(
      "POST /api/v1/deploys",
      { app: "history" },
      { "idempotency-key": "build-3" },
    );
    expect(deploys).toMatchObject([{ id: ids.keyed }]);
  });

  it("rolls back past a failure to the release before, and to a named one", async () => {
    succeeded(await site.request({ app: "history", kind: "rollback" }));
    expect(await live("history")).toEqual(only("history", "v2"));
    succeeded(await site.request({ app: "history", kind: "rollback", to: ids.first }));
    expect(await live("history")).toEqual(only("history", "v1"));
  });

  it.each([
    ["suspended", { by: "ops", reason: "Stocktaking" }],
    ["suspended-push", { by: "ops", reason: "Stocktaking" }],
    ["rolled-back", { by: "ops" }],
  ])("refuses deploys of the lane %s until it is resumed", async (app, suspension) => {
    expect((await lane(app)).suspension).toMatchObject(suspension);
    for (const refused of [await site.push(app, release(app, "v3")), await site.request({ app })])
      expect(refused).toMatchObject({
        state: "failed",
        error: { message: expect.stringContaining("suspended") },
      });
    expect(await live(app)).toEqual(only(app, "v1"));

    succeeded(await site.request({ app, kind: "resume" }));
    succeeded(await site.push(app, release(app, "v4")));
    expect(await live(app)).toEqual(only(app, "v4"));
  });

  it("refuses a push of content that was rolled back, and takes other content", async () => {
    const { files } = recording.commits.findLast(({ branch }: Json) => branch === "rejected");
    expect(await site.push("rejected", files)).toMatchObject({
      state: "failed",
      objects: [],
      error: { message: expect.stringContaining("rolled back") },
    });
    expect(await live("rejected")).toEqual(only("rejected", "v1"));

    succeeded(await site.push("rejected", release("rejected", "v3")));
    expect(await live("rejected")).toEqual(only("rejected", "v3"));
  });

  it("keeps a request's images through a push", async () => {
    expect(JSON.stringify((await lane("images")).overrides)).toContain("registry.example.com/web:2.0");
    succeeded(await site.push("images", release("images", "v2", deployment("images"))));
    expect(await live("images")).toEqual(only("images", "v2"));
    expect(await imageOf("images")).toBe("registry.example.com/web:2.0");
  });

  it("keeps the password that a chart made up", async () => {
    const { password } = objects.find(({ kind }) => kind === "Secret").data;
    expect(succeeded(await site.request({ app: "chart" })).objects).toMatchObject([
      { kind: "Secret", action: "unchanged" },
    ]);
    expect((await kubectlGet("secret", "chart", "-n", namespace)).data).toEqual({ password });
  });

  it("leaves a cancelled delete undone, and prunes from that lane's inventory", async () => {
    expect(await live("undeleted")).toEqual(only("undeleted", "v1"));
    await site.commit({ branch: "undeleted", files: release("undeleted", "v2") });
    succeeded(await site.request({ app: "undeleted" }));
    expect(await live("undeleted")).toEqual(only("undeleted", "v2"));
  });

  // An inventory is the same with and without a key.
  if (!encryptionKey) {
    it("needs only the inventory to keep a suspension and images, and to prune", async () => {
      const withoutRedis = await openSite({});
      await withoutRedis.commit({
        branch: "inventory",
        files: release("inventory", "v2", deployment("inventory")),
      });
      expect(JSON.stringify(await withoutRedis.json(["deploy", "inventory"], 1))).toContain("Stocktaking");
      expect(await live("inventory")).toEqual(only("inventory", "v1"));

      await withoutRedis.json(["deploy", "inventory", "--resume"]);
      expect(await live("inventory")).toEqual(only("inventory", "v2"));
      expect(await imageOf("inventory")).toBe("registry.example.com/web:2.0");
    });
  }
});
