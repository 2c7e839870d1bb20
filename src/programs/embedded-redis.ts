import { closeSync } from "node:fs";
import { chmod, mkdir, mkdtemp, rm, symlink } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { messageOf, PermanentError, TransientError } from "../model/errors.ts";
import { logTail } from "./daemon.ts";
import type { Programs } from "./programs.ts";
import { redisAnswers } from "./redis-ping.ts";
import { ServerRun } from "./server-run.ts";

export interface EmbeddedRedis {
  socket: string;
  isAlive(): boolean;
  /** Close connections first. If no other command uses the server, this resolves once it has stopped. */
  release(): Promise<void>;
}

const startTimeoutMs = 60_000;
const stopTimeoutMs = 10_000;
const pollMs = 3;
/** The limit is 108 bytes on Linux and 104 on macOS. */
const longestSocketPath = 100;

/** Joins the Redis server of a state directory, starting it if this is the only command there. */
export async function attachEmbeddedRedis(
  programs: Programs,
  stateDirectory: string,
): Promise<EmbeddedRedis> {
  const home = resolve(stateDirectory, "redis");
  const runs = join(home, "runs");
  const log = join(home, "redis.log");
  const program = await programs.locate("redis-server");
  await makePrivate(home, runs);

  const deadline = Date.now() + startTimeoutMs;
  while (Date.now() < deadline) {
    const [living] = await ServerRun.living(runs);
    if (living) {
      const seat = living.join();
      const redis = seat === undefined ? undefined : await whenServing(living, seat, deadline);
      if (redis) return redis;
    } else {
      const started = await ServerRun.start(runs, log, (run) => [program, ...serverArguments(home, run)]);
      if (started) {
        const redis = await whenServing(started.run, started.seat, deadline);
        if (redis) return redis;
        throw new PermanentError(
          `redis-server did not start in ${home}. Its log ends:\n${await logTail(log)}`,
        );
      }
    }
    // The jitter parts two commands that both withdrew.
    await delay(pollMs + Math.random() * 20);
  }
  throw new TransientError(
    `redis-server in ${home} did not answer in ${startTimeoutMs / 1000}s. See ${log}.`,
  );
}

async function makePrivate(home: string, runs: string): Promise<void> {
  try {
    await mkdir(runs, { recursive: true, mode: 0o700 });
    await chmod(home, 0o700);
  } catch (error) {
    throw new PermanentError(
      `Cannot keep state in ${home}: ${messageOf(error)}. Set TOWLINE_HOME to a directory that you can write.`,
    );
  }
}

function socketOf(run: ServerRun): string {
  return join(run.directory, "socket");
}

function serverArguments(home: string, run: ServerRun): string[] {
  return Object.entries({
    dir: home,
    port: "0",
    // Relative to `dir`, so that it is short wherever the state directory is.
    unixsocket: relative(home, socketOf(run)),
    unixsocketperm: "600",
    appendonly: "yes",
    save: "",
    // Every start replays the file, so it is compacted early.
    "auto-aof-rewrite-min-size": "4mb",
    // Redis notices SIGTERM only on a tick of this clock, and the last command waits for that.
    hz: "200",
  }).flatMap(([name, value]) => [`--${name}`, value]);
}

async function whenServing(
  run: ServerRun,
  seat: number,
  deadline: number,
): Promise<EmbeddedRedis | undefined> {
  const socket = await shortPathTo(socketOf(run));
  let released: Promise<void> | undefined;
  const release = (): Promise<void> => {
    released ??= leave(run, seat).finally(socket.remove);
    return released;
  };
  while (run.isAlive() && Date.now() < deadline) {
    if (await redisAnswers({ path: socket.path }))
      return { socket: socket.path, isAlive: () => run.isAlive(), release };
    await delay(pollMs);
  }
  await release();
  return undefined;
}

async function leave(run: ServerRun, seat: number): Promise<void> {
  closeSync(seat);
  const deadline = Date.now() + stopTimeoutMs;
  while (run.isAlive()) {
    if (run.hasUsers() || Date.now() > deadline) return;
    await delay(pollMs);
  }
  await run.remove();
}

async function shortPathTo(socket: string): Promise<{ path: string; remove(): Promise<void> }> {
  if (Buffer.byteLength(socket) <= longestSocketPath) return { path: socket, remove: async () => {} };
  // Not $TMPDIR, which can be too long itself.
  const directory = await mkdtemp("/tmp/towline-");
  const path = join(directory, "socket");
  await symlink(socket, path);
  return { path, remove: () => rm(directory, { recursive: true, force: true }) };
}
