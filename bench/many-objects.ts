import { setTimeout as sleep } from "node:timers/promises";
import { freePort, loopback } from "../src/sandbox/ports.ts";
import { whenReady } from "./github.ts";
import { processorMs, type Row, time } from "./measure.ts";
import { Repository } from "./repository.ts";
import { Rig } from "./rig.ts";
import { numbered } from "./samples.ts";

interface Cost {
  ms: number;
  processorMs: number;
  megabytes: number;
  slowestProbeMs: number;
}

const measures: [key: keyof Cost, what: string, unit: string][] = [
  ["ms", "time", "ms"],
  ["processorMs", "processor time of serve", "ms"],
  ["megabytes", "peak memory of serve", "MB"],
  ["slowestProbeMs", "slowest /healthz", "ms"],
];

/** One `serve`, with its pools, gives an app of small ConfigMaps its first deploy. */
export async function* manyObjects(): AsyncGenerator<Row> {
  const [small, large] = [await firstDeployOf(1000), await firstDeployOf(10_000)];
  for (const [key, what, unit] of measures) {
    const beside = { what: "1,000", figure: small[key] };
    yield { work: `A first deploy of 10,000 ConfigMaps: ${what}`, figure: large[key], unit, beside };
  }
}

function firstDeployOf(count: number): Promise<Cost> {
  return Rig.with(async (rig) => {
    const repository = await Repository.create(await rig.scratch());
    const documents = numbered("settings", count).map(
      (name) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\ndata:\n  value: ${name}\n`,
    );
    await repository.commit({ "all.yaml": documents.join("---\n") });
    const listen = `${loopback}:${await freePort()}`;
    const apps = { many: { source: { git: repository.url }, cluster: "sandbox", namespace: "many" } };
    const { process } = await rig.spawn(["serve"], { apps, server: { listen } });
    const url = await whenReady(`http://${listen}`);
    const towline = await rig.towline({ apps }, []);

    const before = await processorMs(process.pid);
    const deploying = time(() => towline.deploy({ app: "many" }));
    const ended = deploying.then(() => true);
    let slowestProbeMs = 0;
    do {
      const probeMs = await time(async () => (await fetch(`${url}/healthz`)).text());
      slowestProbeMs = Math.max(slowestProbeMs, probeMs);
    } while (!(await Promise.race([ended, sleep(100, false)])));
    return {
      ms: await deploying,
      processorMs: (await processorMs(process.pid)) - before,
      megabytes: await towline.peakMegabytes([process]),
      slowestProbeMs,
    };
  });
}
