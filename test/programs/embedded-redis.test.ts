import { existsSync } from "node:fs";
import { readdir, stat } from "node:fs/promises";
import { join } from "node:path";
import { Redis } from "ioredis";
import { expect, it } from "vitest";
import { attachEmbeddedRedis } from "../../src/programs/embedded-redis.ts";
import { Programs } from "../../src/programs/programs.ts";
import { eventually, tempDirectory } from "../support/index.ts";
import { processesWith } from "./processes.ts";

const programs = new Programs();

/** Joins the server, and counts this visit in it. */
async function visit(home: string) {
  const { socket, release } = await attachEmbeddedRedis(programs, home);
  const redis = new Redis({ path: socket, retryStrategy: () => null });
  const count = await redis.incr("visits");
  const pid = Number(/process_id:(\d+)/.exec(await redis.info("server"))?.[1]);
  const leave = async () => {
    await redis.quit();
    await release();
  };
  return { socket, count, pid, leave };
}

async function briefVisit(home: string) {
  const { count, leave } = await visit(home);
  await leave();
  return count;
}

async function expectNothingRunning(home: string) {
  expect(await readdir(join(home, "redis", "runs"))).toEqual([]);
  await eventually(async () => expect(await processesWith(home)).toEqual([]));
}

it("gives commands that start together one server, which stays until the last has left", async () => {
  const home = await tempDirectory();
  const [last, ...others] = await Promise.all(Array.from({ length: 12 }, () => visit(home)));
  expect(new Set(others.map(({ pid }) => pid))).toEqual(new Set([last.pid]));
  await Promise.all(others.map(({ leave }) => leave()));
  expect(await briefVisit(home)).toBe(13);
  await last.leave();
  await expectNothingRunning(home);
});

it("loses no write when a command starts while the last one leaves", async () => {
  const home = await tempDirectory();
  let current = await visit(home);
  for (let round = 0; round < 12; round++) {
    // Each round arrives at a later moment of the stop.
    const arrival = new Promise((resolve) => setTimeout(resolve, round * 2)).then(() => visit(home));
    [current] = await Promise.all([arrival, current.leave()]);
    expect(current.count).toBe(round + 2);
  }
  await current.leave();
  await expectNothingRunning(home);
});

it("starts again after the server itself was killed", async () => {
  const home = await tempDirectory();
  await briefVisit(home);
  const { socket, release } = await attachEmbeddedRedis(programs, home);
  const redis = new Redis({ path: socket, retryStrategy: () => null });
  const pid = Number(/process_id:(\d+)/.exec(await redis.info("server"))?.[1]);
  await redis.quit();
  process.kill(pid, "SIGKILL");
  await release();
  expect(await briefVisit(home)).toBe(2);
  await expectNothingRunning(home);
});

it.for([
  ["is too long for a socket", join("a".repeat(120), "b".repeat(120))],
  ["has spaces, quotes and accents", `Zoë's "state" $HOME`],
])("works in a directory whose path %s", async ([, name]) => {
  const home = join(await tempDirectory(), name);
  const { socket, leave } = await visit(home);
  await leave();
  expect(existsSync(socket)).toBe(false);
  expect(await briefVisit(home)).toBe(2);
  expect((await stat(join(home, "redis"))).mode & 0o777).toBe(0o700);
  await expectNothingRunning(home);
});

it("names a state directory that it cannot make", async () => {
  const home = join(await tempDirectory({ file: "" }), "file");
  await expect(attachEmbeddedRedis(programs, home)).rejects.toThrow(/Cannot keep state in .*TOWLINE_HOME/);
});

it("shows the log of a server that cannot read its data", async () => {
  const home = await tempDirectory({ "redis/appendonlydir/appendonly.aof.manifest": "damaged\n" });
  await expect(attachEmbeddedRedis(programs, home)).rejects.toThrow(/did not start.*manifest/s);
  await expectNothingRunning(home);
});
