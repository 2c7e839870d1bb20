import { mkdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { packageDirectory } from "../../src/programs/directories.ts";
import { shopServer } from "../server/rig.ts";
import { tempDirectory } from "../support/index.ts";

const producer = `
import { type Deploy, HttpClient } from "towline";

export async function request(url: string): Promise<Deploy[]> {
  const towline = new HttpClient({ url, token: "ci-token" });
  // @ts-expect-error: there is no such kind
  await towline.submit({ app: "shop", kind: "launch" }).catch(() => {});
  return towline.submit({ app: "shop" }, { idempotencyKey: "build-1" });
}
`;
const main = `
import { createRequire } from "node:module";
import { request } from "./producer.js";

const deploys = await request(process.argv[2]);
console.log(JSON.stringify({ deploys, loaded: Object.keys(createRequire(import.meta.url).cache) }));
`;

test("a producer in TypeScript compiles against the package, and loads no queue and no server", async () => {
  const { url } = await shopServer();
  const cwd = await tempDirectory({
    "package.json": '{"type": "module"}',
    "producer.ts": producer,
    "main.js": main,
  });
  await mkdir(join(cwd, "node_modules"));
  await symlink(packageDirectory(), join(cwd, "node_modules/towline"));
  const tsc = join(packageDirectory(), "node_modules/.bin/tsc");
  await execa(tsc, ["--strict", "--skipLibCheck", "--module", "nodenext", "producer.ts"], { cwd });

  const { deploys, loaded } = JSON.parse((await execa(process.execPath, ["main.js", url], { cwd })).stdout);
  expect(deploys).toMatchObject([{ target: "staging", state: "queued", trigger: { by: "ci" } }]);
  expect(loaded.join()).not.toMatch(/bullmq|fastify|ioredis/);
});
