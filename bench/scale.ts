import { setTimeout as sleep } from "node:timers/promises";
import type { StageName } from "../src/model/kinds.ts";
import { type Row, time } from "./measure.ts";
import { startRelay } from "./relay.ts";
import { Repository } from "./repository.ts";
import { type Keys, Rig, type Towline } from "./rig.ts";
import { configMap, deployment, numbered } from "./samples.ts";

/** Apps of their own directories in one repository. They run no pods, so that controllers stay out of the figures. */
async function appsIn(rig: Rig, names: string[]): Promise<Keys> {
  const repository = await Repository.create(await rig.scratch());
  const files = names.flatMap((name) => [
    [`${name}/settings.json`, configMap(name)],
    [`${name}/web.json`, deployment("web:1", 0)],
  ]);
  await repository.commit(Object.fromEntries(files));
  const app = (name: string): Keys => ({
    source: { git: repository.url, path: name },
    cluster: "sandbox",
    namespace: name,
    wait: false,
  });
  return Object.fromEntries(names.map((name) => [name, app(name)]));
}

function deployAll(towline: Towline, apps: string[]): Promise<number> {
  return time(() => Promise.all(apps.map((app) => towline.deploy({ app }))));
}

/** With a distant cluster, apply is bound by its slots, and more workers should mean more deploys. */
export async function* scaleOut(): AsyncGenerator<Row> {
  yield await Rig.with(async (rig) => {
    const relay = await startRelay(rig.sandbox.kubeconfig, rig.directory);
    rig.onClose(() => relay.close());
    relay.intercept = () => sleep(100, undefined);

    const timeWith = async (workers: number): Promise<number> => {
      const [warm, timed] = [numbered(`warm-${workers}`, 16), numbered(`app-${workers}`, 128)];
      const keys = {
        apps: await appsIn(rig, [...warm, ...timed]),
        clusters: { sandbox: { kubeconfig: relay.kubeconfig, concurrency: 64 } },
        pools: { apply: { concurrency: 4 } },
      };
      const towline = await rig.towline(keys, [
        "fetch",
        "render",
        "resolve",
        ...Array<StageName>(workers).fill("apply"),
      ]);
      await deployAll(towline, warm);
      return deployAll(towline, timed).finally(() => towline.stop());
    };
    const beside = { what: "1 worker", figure: await timeWith(1) };
    return {
      work: "128 apps on 4 apply workers, 100 ms from the cluster",
      figure: await timeWith(4),
      unit: "ms",
      beside,
    };
  });
}

/** Each size has a cluster, a Redis and workers of its own. */
export async function* scaleUp(): AsyncGenerator<Row> {
  const measure = (count: number): Promise<{ msEach: number; process: number; redis: number }> =>
    Rig.with(async (rig) => {
      const [warm, timed] = [numbered("warm", 100), numbered("app", count)];
      const towline = await rig.towline({ apps: await appsIn(rig, [...warm, ...timed]) });
      await deployAll(towline, warm);
      const msEach = (await deployAll(towline, timed)) / count;
      return { msEach, process: await towline.peakMegabytes(), redis: await rig.redisMegabytes() };
    });
  const [few, many] = [await measure(100), await measure(1000)];
  yield {
    work: "1,000 new apps: time for each",
    figure: many.msEach,
    unit: "ms",
    beside: { what: "100 apps", figure: few.msEach },
  };
  yield { work: "1,000 new apps: largest worker, at its peak", figure: many.process, unit: "MB" };
  yield { work: "1,000 new apps: Redis", figure: many.redis, unit: "MB" };
}
