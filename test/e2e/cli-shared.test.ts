import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { packageDirectory } from "../../src/programs/directories.ts";
import { freePort } from "../../src/sandbox/ports.ts";
import { sandbox, tempDirectory } from "../support/index.ts";
import { configMap, pressCtrlC, project, sandboxCluster, says } from "./cli-project.ts";

function shared(namespace: string) {
  const app = (name: string) => ({
    source: { dir: "app" },
    namespace: `${namespace}-${name}`,
    cluster: "test",
  });
  return {
    redis: { url: sandbox().redisUrl, prefix: namespace },
    clusters: { test: sandboxCluster() },
    apps: { shop: { ...app("shop"), dependsOn: ["db"] }, db: app("db") },
  };
}

async function startWorker(stage: string, cwd: string) {
  const entry = join(packageDirectory(), `dist/workers/${stage}.js`);
  const worker = execa(process.execPath, [entry], {
    cwd,
    env: { TOWLINE_HOME: await tempDirectory() },
    reject: false,
  });
  onTestFinished(async () => {
    worker.kill();
    await worker;
  });
  return { worker };
}

test("a deploy waits for workers, outlives Ctrl-C, and is finished by them", async () => {
  const { run, json, cwd } = await project({ "a.yaml": configMap("settings") }, shared);
  const command = run("deploy db");
  await says(command, 'The apply pool has no worker. Start one with "towline worker apply".');
  pressCtrlC(command);
  const { exitCode, stderr } = await command;
  expect(exitCode).toBe(3);
  const id = /The deploy goes on\. To stop it, run: towline cancel (\S+)/.exec(stderr)?.[1];

  const started = await Promise.all(
    ["fetch", "render", "resolve", "apply"].map((stage) => startWorker(stage, cwd)),
  );
  const { logs } = await json(`logs ${id} --follow`);
  expect(new Set(logs.flatMap(({ worker }: { worker?: string }) => worker ?? [])).size).toBe(4);
  expect(await json(`status ${id}`)).toMatchObject({ exitCode: 0, deploys: [{ state: "succeeded" }] });

  const { deploys } = await json("deploy --all");
  expect(deploys).toMatchObject([
    { app: "db", state: "succeeded" },
    { app: "shop", state: "succeeded" },
  ]);

  for (const { worker } of started) worker.kill("SIGTERM");
  const ended = await Promise.all(started.map(({ worker }) => worker));
  expect(ended.map(({ exitCode }) => exitCode)).toEqual([0, 0, 0, 0]);
  const lines = ended.flatMap(({ stderr }) => stderr.split("\n").map((line) => JSON.parse(line)));
  expect(lines).toContainEqual(expect.objectContaining({ app: "db", target: "test", stage: "apply" }));
});

test("a detached deploy can be cancelled and retried, and its follower exits with 3", async () => {
  const { run, json } = await project({ "a.yaml": configMap("settings") }, shared);
  const { exitCode, stdout: id } = await run("deploy db --detach");
  expect(exitCode).toBe(0);
  expect(await json(`cancel ${id}`)).toMatchObject({ exitCode: 0, deploys: [{ id, state: "cancelled" }] });

  const retry = run(`retry ${id}`);
  await says(retry, "queued");
  const { deploys } = await json("status db");
  expect(deploys).toMatchObject([{ basedOn: id, state: "queued" }]);
  await run(`cancel ${deploys[0].id}`);
  expect((await retry).exitCode).toBe(3);
});

test("workers elsewhere cannot use this machine's kubeconfig", async () => {
  const { json } = await project({}, shared);
  const { exitCode, error } = await json("deploy web --from .");
  expect({ exitCode, ...error }).toEqual({ exitCode: 2, message: expect.stringContaining("Give --cluster") });
});

test("an unreachable Redis is named, without its password", async () => {
  const address = `127.0.0.1:${await freePort()}`;
  const { run } = await project({}, () => ({ redis: { url: `redis://:hunter2@${address}` } }));
  const { exitCode, stderr } = await run("status");
  expect(exitCode).toBe(1);
  expect(stderr).toContain(`Cannot reach Redis at ${address}`);
  expect(stderr).not.toContain("hunter2");
});
