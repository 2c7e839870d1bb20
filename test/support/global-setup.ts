import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import type { TestProject } from "vitest/node";
import { packageDirectory } from "../../src/programs/directories.ts";
import { Programs } from "../../src/programs/programs.ts";
import { type SandboxAddresses, startSandbox } from "../../src/sandbox/sandbox.ts";
import { preferPinnedPrograms } from "./programs.ts";
import { startRedis } from "./redis-server.ts";

declare module "vitest" {
  interface ProvidedContext {
    sandbox: SandboxAddresses & { redisUrl: string };
  }
}

export default async function setup(project: TestProject) {
  preferPinnedPrograms();
  const files = project.vitest.state.getPaths();
  if (files.length === 0 || files.some((file) => /\/test\/(e2e|release)\//.test(file))) {
    await execa(process.execPath, [join(packageDirectory(), "scripts/build.mjs")]);
  }

  // A directory whose sandbox.json holds the output of `towline sandbox --json`, plus a `redisUrl`.
  const running = process.env.TOWLINE_TEST_SANDBOX;
  if (running) {
    project.provide("sandbox", JSON.parse(await readFile(join(running, "sandbox.json"), "utf8")));
    return;
  }

  const [sandbox, redis] = await Promise.all([startSandbox(new Programs()), startRedis()]);
  project.provide("sandbox", { ...sandbox.addresses, redisUrl: redis.url });
  return async () => {
    await Promise.all([sandbox.stop(), redis.stop()]);
  };
}
