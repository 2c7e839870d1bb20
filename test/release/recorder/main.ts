import { once } from "node:events";
import { mkdir, rm, writeFile } from "node:fs/promises";
import { type AddressInfo, createServer } from "node:net";
import { dirname, join, resolve } from "node:path";
import { execa } from "execa";
import { commands, configKeys, packageExports } from "../support/interface.ts";
import { Site, until } from "../support/site.ts";
import { tour } from "../support/tour.ts";
import { recordEmbedded } from "./embedded.ts";
import { recordShared } from "./shared.ts";
import type { Studio } from "./studio.ts";

/** Fixed, since the spec of an app in a directory holds its path. */
const root = "/tmp/towline-recording";

/** Log lines name the host and triggers the user, also inside files that cannot be edited afterwards. */
const anonymous = `
const os = require("node:os");
const user = os.userInfo();
os.hostname = () => "worker";
os.userInfo = () => ({ ...user, username: "dev" });
require("node:module").syncBuiltinESMExports();
`;

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return String(port);
}

export async function record(path: string, output: string, part?: string) {
  const executable = resolve(path);
  const stops: (() => Promise<unknown>)[] = [];
  async function site(name: string) {
    const env = { NODE_OPTIONS: `--require ${root}/anonymous.cjs` };
    const made = await Site.create({ executable, directory: join(root, name), name, env });
    stops.push(() => made.close());
    return made;
  }
  async function redis() {
    const port = await freePort();
    const settings = ["--bind", "127.0.0.1", "--port", port, "--dir", root, "--save", ""];
    const server = execa("redis-server", settings, { reject: false });
    stops.push(() => {
      server.kill();
      return server;
    });
    await until(
      "Redis",
      async () => (await execa("redis-cli", ["-p", port, "ping"], { reject: false })).stdout === "PONG",
    );
    return `redis://127.0.0.1:${port}`;
  }
  async function save(name: string, value: object) {
    await mkdir(dirname(join(output, name)), { recursive: true });
    await writeFile(join(output, name), `${JSON.stringify(value, null, 1)}\n`);
  }

  await mkdir(root);
  try {
    await writeFile(join(root, "anonymous.cjs"), anonymous);
    const sandbox = (await site("sandbox")).start(["sandbox", "--json"]);
    const kubeconfig = await sandbox.prints(/"kubeconfig":\s*"([^"]+)"/);
    const studio: Studio = { executable, output, kubeconfig, site, redis, save };
    if (part !== "interface") {
      await recordShared(studio, "plain");
      await recordShared(studio, "encrypted", "only-for-release-fixtures");
      await recordEmbedded(studio);
    }
    if (part !== "state") {
      const place = {
        kubeconfig,
        redis: { url: await redis(), prefix: "towline" },
        namespace: "tour",
        bundle: join(output, "../bundle"),
      };
      const offers = {
        ...(await tour(await site("tour"), place)),
        commands: await commands(await site("help")),
        config: await configKeys(executable),
        exports: await packageExports(executable),
      };
      for (const [name, offer] of Object.entries(offers)) await save(`interface/${name}.json`, offer);
    }
  } finally {
    for (const stop of stops.reverse()) await stop();
    await rm(root, { recursive: true, force: true });
  }
}
