import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { Redis } from "ioredis";
import { Pool } from "undici";
import { freePort, loopback } from "../src/sandbox/ports.ts";
import { type Push, serveWebhooks, signedPush, whenReady } from "./github.ts";
import { median, type Row, time } from "./measure.ts";
import { Rig } from "./rig.ts";
import { numbered } from "./samples.ts";

const appCount = 1000;
const connections = 32;
const rounds = 5;
/** With these, a payload has the 7 kB of GitHub's examples. */
const commits = numbered("Commit", 25).map((message) => ({
  id: "1".repeat(40),
  message,
  modified: numbered("deploy/base/file", 10),
}));

/**
 * Signed pushes to apps that each have their own repository, beside a route that only adds a job. No worker
 * runs, so the repositories need not exist.
 */
export async function* webhooks(runs: number): AsyncGenerator<Row> {
  yield* await Rig.with(async (rig) => {
    const names = numbered("app", appCount);
    const urlOf = (name: string): string => `https://git.example.com/acme/${name}.git`;
    const apps = names.map((name) => [name, { source: { git: urlOf(name) }, cluster: "sandbox" }]);
    const servers = await Promise.all([
      serveWebhooks(rig, { apps: Object.fromEntries(apps) }),
      serveBare(rig),
    ]);
    const [towline, bare] = servers;
    const pushes = names.map((name) => signedPush(urlOf(name), "1".repeat(40), { commits }));
    const repeated = Array.from({ length: rounds }, () => pushes).flat();

    const cases = [
      { what: "each joining a queued deploy", load: repeated, prepare: () => deliver(towline, pushes) },
      { what: "each starting a deploy", load: pushes, prepare: () => forgetLanes(rig) },
    ];
    await Promise.all(servers.map((server) => deliver(server, repeated)));
    const rows: Row[] = [];
    for (const { what, load, prepare } of cases) {
      const [ours, theirs]: [number[], number[]] = [[], []];
      for (let run = 0; run < runs; run++) {
        await prepare();
        ours.push(await deliver(towline, load));
        theirs.push(await deliver(bare, load));
      }
      rows.push({
        work: `${load.length.toLocaleString("en")} signed pushes to ${appCount.toLocaleString("en")} apps, ${what}`,
        figure: median(ours),
        unit: "ms",
        beside: { what: "a bare Fastify route that adds one BullMQ job", figure: median(theirs) },
      });
    }
    return rows;
  });
}

/** Leaves every lane as free as a worker would. */
async function forgetLanes({ redisPort }: Rig): Promise<void> {
  const redis = new Redis(redisPort, loopback);
  await redis.unlink(await redis.keys("towline:lane:*")).finally(() => redis.disconnect());
}

async function serveBare(rig: Rig): Promise<string> {
  const port = await freePort();
  const script = fileURLToPath(new URL("bare-route.js", import.meta.url));
  const process = execa("node", [script, `${port}`, `${rig.redisPort}`], { reject: false });
  rig.onClose(() => process.kill("SIGKILL") && process);
  return whenReady(`http://${loopback}:${port}`);
}

/** How long it takes until all are acknowledged. */
async function deliver(server: string, pushes: readonly Push[]): Promise<number> {
  const pool = new Pool(server, { connections });
  const waiting = pushes.values();
  const send = async (): Promise<void> => {
    for (const push of waiting) {
      const { statusCode, body } = await pool.request(push);
      const text = await body.text();
      if (statusCode !== 202) throw new Error(`${server} answered ${statusCode}: ${text}`);
    }
  };
  return time(() => Promise.all(Array.from({ length: connections }, send))).finally(() => pool.close());
}
