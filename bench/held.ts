import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { type Deploy, isFinal } from "../src/model/deploy.ts";
import { Automatic } from "../src/pipeline/requests/automatic.ts";
import { median, processorMs, type Row, time } from "./measure.ts";
import { Repository } from "./repository.ts";
import { type Keys, Rig, type Towline, until } from "./rig.ts";
import { configMap, numbered } from "./samples.ts";

const appCount = 250;
/** What a push to each app leaves waiting, by target. */
const holds = { first: "approval", second: "rollout", third: "rollout", frozen: "freeze" };
const count = appCount * Object.keys(holds).length;
const restMs = 60_000;

/** Deploys that gates hold, and two small apps beside them, of which one needs approval. */
export async function* held(runs: number): AsyncGenerator<Row> {
  yield* await Rig.with(async (rig) => {
    const repository = await Repository.create(await rig.scratch());
    await repository.commit({ "held/settings.json": configMap("1") });
    const names = numbered("held", appCount);
    const towline = await rig.towline(configFor(repository.url, names));
    const pids = [...towline.workers.map(({ pid }) => pid), await rig.redisPid()];
    const idle = await shareAtRest(pids);

    const { backend, config } = towline.pipeline;
    const requests = names.flatMap((name) => config.apps.get(name) ?? []).map((spec) => ({ spec }));
    await new Automatic(backend, config).deploy(requests, { kind: "webhook", by: "bench" });
    const areHeld = async (): Promise<boolean> => {
      const waiting = await towline.client.list({ state: "waiting" });
      const wanted = new Map(Object.entries(holds));
      return waiting.filter(({ target, hold }) => hold?.on === wanted.get(target)).length === count;
    };
    await until(`${count} deploys to be held`, areHeld, 600_000, 2000);
    const share = await shareAtRest(pids);
    const { approved, unheld } = await timeFirstWrites(rig, towline, repository, runs);
    if (!(await areHeld())) throw new Error("Some of the deploys are no longer held.");
    return [
      {
        work: `The workers and Redis while gates hold ${count.toLocaleString("en")} deploys`,
        figure: share,
        unit: "% of a core",
        beside: { what: "with none", figure: idle },
      },
      {
        work: "From an approval to the first write",
        figure: approved,
        unit: "ms",
        beside: { what: "from a request that needs none", figure: unheld },
      },
    ];
  });
}

function configFor(git: string, names: readonly string[]): Keys {
  const app = (path: string, keys: Keys): Keys => ({ source: { git, path }, cluster: "sandbox", ...keys });
  const steps = [{ targets: ["first"], approval: {} }, { targets: ["second", "third"] }];
  const guarded = names.map((name) => {
    const targets = Object.keys(holds).map((target) => [target, { namespace: `${name}-${target}` }]);
    return [name, app("held", { targets: Object.fromEntries(targets), rollout: { steps } })];
  });
  return {
    freezes: [
      { name: "bench", from: "2000-01-01T00:00:00Z", until: "2999-01-01T00:00:00Z", targets: ["frozen"] },
    ],
    apps: {
      unheld: app("unheld", { namespace: "unheld" }),
      approved: app("approved", { namespace: "approved", approval: {} }),
      ...Object.fromEntries(guarded),
    },
  };
}

/** After a pause, in which the processes finish what they were doing. */
async function shareAtRest(pids: readonly (number | undefined)[]): Promise<number> {
  const used = async (): Promise<number> =>
    (await Promise.all(pids.map(processorMs))).reduce((sum, ms) => sum + ms);
  await sleep(restMs / 4);
  const before = await used();
  await sleep(restMs);
  return (100 * ((await used()) - before)) / restMs;
}

const Settings = z.object({ data: z.object({ value: z.string() }) });

/** The two apps take turns. A time ends when a watch sees the new value. */
async function timeFirstWrites(
  rig: Rig,
  { client, pipeline }: Towline,
  repository: Repository,
  runs: number,
): Promise<{ approved: number; unheld: number }> {
  const [written, done] = [new EventEmitter(), new AbortController()];
  rig.onClose(() => done.abort());
  void (await rig.api()).watch("/api/v1/configmaps", done.signal, (object) =>
    written.emit(Settings.safeParse(object).data?.data.value ?? ""),
  );
  const submit = async (app: string): Promise<string> => (await client.submit({ app }))[0]?.id ?? "";
  const reach = (id: string, test: (deploy: Deploy) => boolean): Promise<void> =>
    until(`deploy ${id}`, async () => test(await client.get(id)));
  const approver = pipeline.client({ kind: "cli", by: "approver" });
  const times: Record<"approved" | "unheld", number[]> = { approved: [], unheld: [] };
  const warmUps = 3;
  for (let run = 0; run < warmUps + 3 * runs; run++) {
    for (const app of ["unheld", "approved"] as const) {
      const value = `${app} ${run}`;
      await repository.commit({ [`${app}/settings.json`]: configMap(value) });
      const waiting = app === "approved" && (await submit(app));
      if (waiting) await reach(waiting, ({ hold }) => hold?.on === "approval");
      await sleep(400);
      let id = "";
      const act = async (): Promise<void> => {
        id = waiting ? (await approver.answer(waiting, "approve")).id : await submit(app);
      };
      const signal = AbortSignal.timeout(60_000);
      times[app].push(await time(() => Promise.all([once(written, value, { signal }), act()])));
      await reach(id, ({ state }) => isFinal(state));
    }
  }
  return { approved: median(times.approved.slice(warmUps)), unheld: median(times.unheld.slice(warmUps)) };
}
