import { Automatic } from "../src/pipeline/requests/automatic.ts";
import { startBadHost, type Trouble, troubledRepository, troubles } from "./bad-hosts.ts";
import { median, medianTime, type Row, time } from "./measure.ts";
import { Repository } from "./repository.ts";
import { Rig, type Towline } from "./rig.ts";
import { configMap, numbered } from "./samples.ts";

const stuckCount = 40;
const burstCount = 1000;

/** A healthy app beside apps that wait for a bad host, and beside a burst of pushes. */
export async function* neighbours(runs: number): AsyncGenerator<Row> {
  yield* await Rig.with(async (rig) => {
    const rows: Row[] = [];
    for (const [name, trouble] of Object.entries(troubles)) rows.push(await beside(rig, name, trouble, runs));
    return rows;
  });
  yield* await Rig.with((rig) => inBurst(rig, runs));
}

function app(git: string, path: string, namespace: string): object {
  return { source: { git, path }, cluster: "sandbox", namespace };
}

function changer(repository: Repository): () => Promise<unknown> {
  return () => repository.commit({ "healthy/settings.json": configMap(`${performance.now()}`) });
}

/** The healthy deploy is asked for right after the others, when no worker has yet found the host to be bad. */
async function beside(rig: Rig, name: string, trouble: Trouble, runs: number): Promise<Row> {
  const host = await startBadHost(trouble.manner);
  rig.onClose(() => host.close());
  const { repository, cluster, registries } = await troubledRepository(
    await rig.scratch(),
    host.name,
    stuckCount,
  );
  const stuck = numbered("stuck", stuckCount);
  const towline = await rig.towline({
    clusters: { sandbox: { kubeconfig: rig.sandbox.kubeconfig }, bad: cluster },
    registries,
    apps: Object.fromEntries([
      ["healthy", app(repository.url, "healthy", "healthy")],
      ...stuck.map((one, n) => [
        one,
        { cluster: "sandbox", namespace: one, ...trouble.app(host.name, n, repository.url) },
      ]),
    ]),
  });
  const prepare = changer(repository);
  const deploy = (): Promise<unknown> => towline.deploy({ app: "healthy" });
  const idle = await medianTime(deploy, { runs, warmUps: 2, prepare });
  await prepare();
  const submitted = (await Promise.all(stuck.map((app) => towline.client.submit({ app })))).flat();
  const figure = await time(deploy);
  if (host.hanging === 0) throw new Error(`No deploy waits for ${name}.`);
  await Promise.all(submitted.map(({ id }) => towline.client.cancel(id)));
  await towline.stop();
  return {
    work: `A deploy behind ${stuckCount} on ${name}`,
    figure,
    unit: "ms",
    beside: { what: "idle", figure: idle },
  };
}

async function inBurst(rig: Rig, runs: number): Promise<Row[]> {
  const repository = await Repository.create(await rig.scratch());
  await repository.commit({ "pushed/settings.json": configMap("1") });
  const pushed = numbered("pushed", burstCount);
  const towline = await rig.towline({
    apps: Object.fromEntries([
      ["healthy", app(repository.url, "healthy", "healthy")],
      ...pushed.map((name) => [name, { ...app(repository.url, "pushed", name), triggers: ["push"] }]),
    ]),
  });
  const prepare = changer(repository);
  const measure = async (): Promise<{ deploys: number[]; rollbacks: number[] }> => {
    const [deploys, rollbacks]: [number[], number[]] = [[], []];
    for (let run = 0; run < runs; run++) {
      await prepare();
      deploys.push(await time(() => towline.deploy({ app: "healthy", resume: true })));
      rollbacks.push(await time(() => towline.deploy({ app: "healthy", kind: "rollback" })));
    }
    return { deploys, rollbacks };
  };
  await medianTime(() => towline.deploy({ app: "healthy" }), { runs: 2, prepare });
  const idle = await measure();
  await push(towline, pushed);
  const busy = await measure();
  if ((await towline.pipeline.statistics.totals()).unfinished === 0)
    throw new Error("The burst ended too soon.");
  return (["deploys", "rollbacks"] as const).map((kind) => ({
    work: `The slowest of ${runs} ${kind} in a burst of ${burstCount} pushes`,
    figure: Math.max(...busy[kind]),
    unit: "ms",
    beside: { what: "idle", figure: median(idle[kind]) },
  }));
}

async function push({ pipeline: { backend, config } }: Towline, apps: string[]): Promise<void> {
  const requests = apps.flatMap((name) => config.apps.get(name) ?? []).map((spec) => ({ spec }));
  await new Automatic(backend, config).deploy(requests, { kind: "webhook", by: "bench" });
}
