import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { Row } from "./measure.ts";
import { Rig } from "./rig.ts";
import { configMap, numbered } from "./samples.ts";

const lanes = 20;
/** A record that has just left the history stays for a minute, for whoever follows it, until a sweep comes. */
const restMs = 90_000;

/** Every deploy has content of its own, so that nothing is shared and all of it has to be freed again. */
export async function* soak(): AsyncGenerator<Row> {
  yield* await Rig.with(async (rig) => {
    const places = await Promise.all(
      numbered("app", lanes).map(async (app) => ({ app, dir: await rig.scratch() })),
    );
    const apps = places.map(({ app, dir }) => [
      app,
      { source: { dir }, cluster: "sandbox", namespace: app, wait: false },
    ]);
    const towline = await rig.towline({ apps: Object.fromEntries(apps) });
    let version = 0;
    const after = async (deploys: number): Promise<{ busy: number; rested: number }> => {
      const work = places.map(async ({ app, dir }) => {
        while (version < deploys) {
          await writeFile(join(dir, "settings.json"), configMap(`${++version}`));
          await towline.deploy({ app });
        }
      });
      await Promise.all(work);
      const busy = await rig.redisMegabytes();
      await sleep(restMs);
      return { busy, rested: await rig.redisMegabytes() };
    };
    const [earlier, later] = [await after(7000), await after(10_000)];
    return (["busy", "rested"] as const).map(
      (when): Row => ({
        work: `Redis after 10,000 deploys on ${lanes} lanes, ${when}`,
        figure: later[when],
        unit: "MB",
        beside: { what: "after 7,000", figure: earlier[when] },
      }),
    );
  });
}
