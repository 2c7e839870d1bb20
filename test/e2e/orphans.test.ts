import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { expect, it } from "vitest";
import { packageDirectory } from "../../src/programs/directories.ts";
import { processesWith } from "../programs/processes.ts";
import { eventually, tempDirectory, uniqueName } from "../support/index.ts";

/** A process, in a group of its own, that runs `script` with the built modules at hand. */
function command(script: string, argument: string) {
  const input = `
    import { Redis } from "ioredis";
    import { attachEmbeddedRedis } from "./dist/src/programs/embedded-redis.js";
    import { Programs } from "./dist/src/programs/programs.js";
    const argument = process.env.ARGUMENT;
    ${script}`;
  const options = {
    input,
    env: { ARGUMENT: argument },
    cwd: packageDirectory(),
    detached: true,
    reject: false,
  };
  return execa(process.execPath, ["--input-type=module"], options);
}

const arrive = `
  const { socket, release } = await attachEmbeddedRedis(new Programs(), argument);
  const redis = new Redis({ path: socket, retryStrategy: () => null });
  const count = await redis.incr("visits");
  const [, pid] = /process_id:(\\d+)/.exec(await redis.info("server"));
  console.log(JSON.stringify({ count, pid }));`;

async function visit(home: string) {
  return JSON.parse((await command(`${arrive} await redis.quit(); await release();`, home)).stdout);
}

async function expectGone(pid: string) {
  const { stdout } = await execa("ps", ["-o", "stat=", "-p", pid], { reject: false });
  expect(stdout.trim()).toMatch(/^(Z.*)?$/);
}

it("counts every visit of commands that come and go at once", async () => {
  const home = await tempDirectory();
  const visits = await Promise.all(Array.from({ length: 6 }, () => visit(home)));
  expect(visits.map(({ count }) => count).sort()).toEqual([1, 2, 3, 4, 5, 6]);
  expect(await readdir(join(home, "redis", "runs"))).toEqual([]);
  for (const { pid } of visits) await eventually(() => expectGone(pid));
});

it.for(["SIGINT", "SIGKILL"])("stops the embedded Redis and keeps its data after %s", async (signal) => {
  const home = await tempDirectory();
  const stayer = command(arrive, home);
  const { pid } = JSON.parse(await new Promise((resolve) => stayer.stdout.once("data", resolve)));
  process.kill(-Number(stayer.pid), signal);
  await stayer;
  await eventually(() => expectGone(pid));
  await eventually(async () => expect(await processesWith(home)).toEqual([]));
  expect((await visit(home)).count).toBe(2);
});

it.for(["SIGINT", "SIGKILL"])("ends running programs and their children after %s", async (signal) => {
  const mark = uniqueName("orphan");
  const script = `
    const programs = new Programs();
    const family = ["-c", "sh -c 'sleep 60; :' " + argument + " & wait"];
    await Promise.all([1, 2].map(() => programs.run("sh", family, { timeoutMs: 60_000 })));`;
  const parent = command(script, mark);
  await eventually(async () => expect(await processesWith(mark)).toHaveLength(4));
  process.kill(-Number(parent.pid), signal);
  await parent;
  await eventually(async () => expect(await processesWith(mark)).toEqual([]));
});
