import { expect, test } from "vitest";
import { stringify } from "yaml";
import { DeniedError, HttpClient, NotFoundError } from "../../src/client/index.ts";
import { kubectlGet, sandbox, writeFiles } from "../support/index.ts";
import { testToken } from "../support/server.ts";
import { configMap, project, sandboxCluster } from "./cli-project.ts";
import { service } from "./service.ts";

const files = { "a.yaml": configMap("settings") };
const serve = "serve --listen 127.0.0.1:0";

async function outcome(client: HttpClient, request: Parameters<HttpClient["submit"]>[0]) {
  const [{ id = "" } = {}] = await client.submit(request);
  return client.finished(id);
}

test("a server reloads its config, keeps the old one if the new is bad, and deletes nothing", async () => {
  const settings = (namespace: string, name = "shop", token = "old") => ({
    server: { tokens: [testToken(token, { role: "admin" })] },
    apps: { [name]: { source: { dir: "app" }, namespace: `${namespace}-${name}` } },
  });
  const { run, json, cwd, namespace } = await project(files, settings);
  const save = (text: string) => writeFiles(cwd, { "towline.yaml": text });
  // Embedded Redis, and the kubeconfig's context.
  const server = service(run(serve, { KUBECONFIG: sandbox().kubeconfig }));
  const { url } = await server.logs("Listening on");
  const as = (token: string) => new HttpClient({ url, token: `${token}-token` });
  expect(await outcome(as("old"), { app: "shop" })).toMatchObject({ state: "succeeded" });

  server.hangUp();
  await server.logs("Config reloaded");
  for (const [text, problem] of [
    ["aps: {}", "towline.yaml:1"],
    ["", "Without server.tokens"],
  ] as const) {
    await save(text);
    expect((await server.logs("the old one stays")).msg).toContain(problem);
    expect(await as("old").targets()).toMatchObject([{ app: "shop" }]);
    await expect(as("new").targets()).rejects.toThrow(DeniedError);
  }

  await save(stringify(settings(namespace, "cart", "new")));
  await server.logs("Config reloaded");
  await expect(as("old").targets()).rejects.toThrow(DeniedError);
  const client = as("new");
  expect(await outcome(client, { app: "cart" })).toMatchObject({ state: "succeeded" });
  await expect(client.submit({ app: "shop" })).rejects.toThrow(NotFoundError);
  expect(await client.list({ app: "shop" })).toMatchObject([{ kind: "deploy" }]);
  expect((await kubectlGet("configmap", "settings", "-n", `${namespace}-shop`)).kind).toBe("ConfigMap");
  expect((await outcome(client, { app: "shop", kind: "delete" })).objects).toMatchObject([
    { action: "pruned" },
  ]);
  const listed = await run(`audit --server ${url} --since 1h --by new --limit 1`, {
    TOWLINE_TOKEN: "new-token",
  });
  expect(listed.stdout).toMatch(/^TIME .*\n\S+ +new +delete +succeeded +shop .*\n?$/);
  expect(listed.stderr).toContain("raise --limit");
  const { exitCode, stderr } = await server.stop();
  expect(exitCode).toBe(0);

  const { events } = await json("audit --by towline");
  expect(events[0]).toMatchObject({ action: "reload", outcome: "succeeded" });
  expect(events.find(({ reason }) => reason?.includes("towline.yaml:1"))).toMatchObject({
    outcome: "failed",
  });
  for (const { id } of events) expect(stderr.split(`"id":"${id}"`)).toHaveLength(2);
});

test("a command gives up behind a stopped embedded server's deploy, which the next server finishes", async () => {
  const { run, json } = await project(files, (namespace) => ({
    clusters: { test: sandboxCluster() },
    apps: { shop: { source: { dir: "app" }, namespace, cluster: "test" } },
  }));
  const first = service(run(`${serve} --no-workers`));
  const [{ id = "" } = {}] = await new HttpClient(await first.logs("Listening on")).submit({ app: "shop" });
  await first.stop();

  expect(await run("deploy shop")).toMatchObject({
    exitCode: 3,
    stderr: expect.stringContaining(`towline cancel ${id}`),
  });

  const client = new HttpClient(await service(run(serve)).logs("Listening on"));
  expect(await client.finished(id)).toMatchObject({ state: "succeeded", trigger: { by: "anonymous" } });
  expect(await json("deploy shop")).toMatchObject({ exitCode: 0 });
  expect((await client.list()).map(({ state }) => state)).toEqual(["succeeded", "cancelled", "succeeded"]);
});
