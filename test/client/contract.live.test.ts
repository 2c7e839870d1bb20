import { pino } from "pino";
import { describe, expect, onTestFinished, test } from "vitest";
import type { Client } from "../../src/api/client.ts";
import {
  HttpClient,
  KeyReusedError,
  NotFoundError,
  TransientError,
  UsageError,
} from "../../src/client/index.ts";
import type { DeployEvent } from "../../src/model/deploy.ts";
import { StageName } from "../../src/model/kinds.ts";
import { startServer } from "../../src/server/server.ts";
import { manifest, shopServer } from "../server/rig.ts";

type Rig = Awaited<ReturnType<typeof shopServer>>;
const overHttp = ({ url }: Rig) => new HttpClient({ url, token: "admin-token" });
const clients: [string, (rig: Rig) => Client][] = [
  ["Redis", ({ client }) => client],
  ["HTTP", overHttp],
];
const lane = { app: "shop", target: "staging" };

async function collect(events: AsyncIterable<DeployEvent>) {
  const all: DeployEvent[] = [];
  for await (const event of events) all.push(event);
  return all;
}
const linesOf = (events: DeployEvent[]) =>
  events.flatMap((event) => (event.type === "log" ? [event.line] : []));

describe.each(clients)("the %s client", (_, open) => {
  test("runs deploys, and reads all that they leave", async () => {
    const rig = await shopServer({ stages: StageName.options });
    const client = open(rig);
    const run = async (request: object) => {
      const [{ id = "" } = {}] = await client.submit({ ...lane, ...request });
      return { id, events: await collect(client.events(id)) };
    };
    const { id, events } = await run({});
    const deploy = await client.get(id);
    expect(deploy).toMatchObject({ state: "succeeded", objects: [{ name: "settings", action: "created" }] });
    expect(events.at(-1)).toMatchObject({ type: "deploy", deploy: { id, state: "succeeded" } });
    expect(linesOf(events)).toEqual(await client.logs(id));
    const after = events.find(({ type }) => type === "log")?.cursor;
    expect(linesOf(await collect(client.events(id, { after })))).toEqual(linesOf(events).slice(1));
    expect(await client.lanes("shop")).toMatchObject([
      { target: "production" },
      { target: "staging", applied: { id } },
    ]);

    await rig.repository.commit({ "settings.yaml": manifest("next") });
    expect(await client.diff((await run({ kind: "diff" })).id)).toMatchObject([
      { diff: expect.stringContaining("next") },
    ]);
    expect(await client.dependencies((await run({ kind: "deps" })).id)).toEqual(["settings.yaml"]);

    const big =
      "apiVersion: v1\nkind: Pod\nmetadata: {name: big}\nspec: {activeDeadlineSeconds: 9007199254740993}";
    await rig.repository.commit({ "settings.yaml": big });
    expect(await client.objects((await run({ kind: "render" })).id)).toMatchObject([
      { spec: { activeDeadlineSeconds: 9007199254740993n } },
    ]);
  });

  test("lists, cancels and retries, and repeats under an idempotency key", async () => {
    const client = open(await shopServer());
    const ids = (deploys: { id: string }[]) => deploys.map(({ id }) => id);
    const [first = "", second = ""] = ids(await client.submit({ app: "shop" }, { idempotencyKey: "k" }));
    expect(ids(await client.submit({ app: "shop" }, { idempotencyKey: "k" }))).toEqual([first, second]);
    await expect(client.submit({ app: "bank" }, { idempotencyKey: "k" })).rejects.toThrow(KeyReusedError);
    expect(await client.pools()).toContainEqual(
      expect.objectContaining({ stage: "fetch", queued: 2, workers: 0 }),
    );

    await expect(client.retry(first)).rejects.toThrow(UsageError);
    expect(await client.cancel(first)).toMatchObject({ id: first, state: "cancelled" });
    const retried = await client.retry(first);
    expect(retried).toMatchObject({ basedOn: first, state: "queued" });
    expect(ids(await client.list({}))).toEqual([retried.id, second, first]);
    expect(ids(await client.list({ limit: 1, before: retried.id }))).toEqual([second]);
    expect(ids(await client.list({ ...lane, state: "cancelled" }))).toEqual([first]);

    const stop = new AbortController();
    for await (const _event of client.events(second, { signal: stop.signal })) stop.abort();
    expect((await client.get(second)).state).toBe("queued");
  });

  test("throws NotFoundError for what does not exist", async () => {
    const client = open(await shopServer());
    const id = "a/b?c";
    for (const ask of [
      ...(["get", "logs", "objects", "diff", "dependencies", "cancel", "retry", "lanes"] as const).map(
        (name) => () => client[name](id),
      ),
      () => collect(client.events(id)),
      () => client.list({ app: "none" }),
      () => client.list({ before: id }),
      () => client.submit({ app: "none" }),
      () => client.submit({ app: "shop", target: "none" }),
    ])
      await expect(ask()).rejects.toThrow(NotFoundError);
  });
});

test("big integers in a sent spec reach the objects", async () => {
  const rig = await shopServer({ stages: ["fetch", "render", "resolve"] });
  const client = overHttp(rig);
  const values = { seconds: 9007199254740993n };
  const recipe = { kind: "template" as const, paths: ["."], context: {}, values, valuesFrom: [] };
  const source = { kind: "dir" as const, dir: "sent", path: "." };
  const specs = rig.config.apps
    .get("shop")
    ?.map((spec) => ({ ...spec, source, installs: [{ name: "web", recipe }] }));
  const pod =
    "apiVersion: v1\nkind: Pod\nmetadata: {name: big}\nspec:\n  activeDeadlineSeconds: $(values.seconds)$";
  const [{ id = "" } = {}] = await client.submit({
    ...lane,
    kind: "render",
    specs,
    directories: { sent: { "pod.yaml": btoa(pod) } },
  });
  expect((await client.finished(id)).error).toBeUndefined();
  expect(await client.objects(id)).toMatchObject([{ spec: { activeDeadlineSeconds: values.seconds } }]);
});

test("a stream goes on across a restart of the server, and gives each line once", async () => {
  const rig = await shopServer({ stages: ["fetch"] });
  const { pipeline, config, server, url } = rig;
  const id = await rig.accepted("admin");
  const events: DeployEvent[] = [];
  let restarted = false;
  for await (const event of overHttp(rig).events(id)) {
    events.push(event);
    if (restarted || event.type !== "log") continue;
    restarted = true;
    await server.close();
    await rig.client.cancel(id);
    const listen = { host: "127.0.0.1", port: Number(new URL(url).port) };
    pipeline.reconfigure({ ...config, server: { ...config.server, listen } });
    const next = await startServer({ pipeline, logger: pino({ enabled: false }) });
    onTestFinished(() => next.close());
  }
  expect(linesOf(events)).toEqual(await rig.client.logs(id));
  expect(events.at(-1)).toMatchObject({ deploy: { state: "cancelled" } });
});

test("a server that stays away is a transient error", async () => {
  const { server, url } = await shopServer();
  await server.close();
  const client = new HttpClient({ url, timeoutMs: 100 });
  await expect(client.pools()).rejects.toThrow(`Cannot reach the server at ${url}`);
  await expect(collect(client.events("x"))).rejects.toThrow(TransientError);
});
