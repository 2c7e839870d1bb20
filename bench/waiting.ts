import { medianTime, type Row } from "./measure.ts";
import { Repository } from "./repository.ts";
import { Rig, until } from "./rig.ts";
import { configMap, deployment, numbered } from "./samples.ts";

const count = 500;

/** Deploys whose pods never get ready, on one apply worker, and one small deploy beside them. */
export async function* waiting(runs: number): AsyncGenerator<Row> {
  yield* await Rig.with(async (rig) => {
    const repository = await Repository.create(await rig.scratch());
    await repository.commit({ "stuck/web.json": deployment("web:never-ready") });
    const app = (namespace: string, path: string): [string, object] => [
      namespace,
      { source: { git: repository.url, path }, cluster: "sandbox", namespace, wait: { timeout: "30m" } },
    ];
    const stuck = numbered("stuck", count);
    const towline = await rig.towline({
      apps: Object.fromEntries([app("small", "small"), ...stuck.map((name) => app(name, "stuck"))]),
    });

    let version = 0;
    const prepare = (): Promise<unknown> =>
      repository.commit({ "small/settings.json": configMap(`${++version}`) });
    const small = (): Promise<number> =>
      medianTime(() => towline.deploy({ app: "small" }), { runs: 3 * runs, warmUps: 3, prepare });
    const idle = await small();

    for (const app of stuck) await towline.client.submit({ app });
    const ready = async (): Promise<boolean> => {
      const deploys = await towline.client.list({ state: "waiting" });
      return deploys.filter(({ objects }) => objects.some(({ ready }) => ready === false)).length === count;
    };
    await until(`${count} deploys to wait`, ready);
    const figure = await small();
    const megabytes = await towline.peakMegabytes(towline.workers.slice(-1));
    return [
      {
        work: `A deploy while ${count} wait for readiness`,
        figure,
        unit: "ms",
        beside: { what: "idle", figure: idle },
      },
      { work: `The apply worker of those ${count}, at its peak`, figure: megabytes, unit: "MB" },
    ];
  });
}
