import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Daemon } from "../../src/programs/daemon.ts";
import { Programs } from "../../src/programs/programs.ts";
import { redisAnswers } from "../../src/programs/redis-ping.ts";
import { freePort, loopback } from "../../src/sandbox/ports.ts";

/** A Redis server that keeps nothing. Tests that stop or flush Redis start their own with this. */
export async function startRedis(options: { port?: number; args?: string[]; program?: string } = {}) {
  const port = options.port ?? (await freePort());
  const directory = await mkdtemp(join(tmpdir(), "towline-redis-"));
  const daemon = new Daemon(
    await new Programs().locate(options.program ?? "redis-server"),
    ["--bind", loopback, "--port", `${port}`, "--dir", directory, "--save", "", ...(options.args ?? [])],
    join(directory, "redis.log"),
  );
  await daemon.ready(() => redisAnswers({ host: loopback, port }));
  return {
    port,
    url: `redis://${loopback}:${port}`,
    async stop() {
      await daemon.stop();
      await rm(directory, { recursive: true, force: true });
    },
  };
}
