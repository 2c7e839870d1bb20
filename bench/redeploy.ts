import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { medianTime, type Row, time } from "./measure.ts";
import { Repository } from "./repository.ts";
import { executable, type Keys, Rig, type Towline } from "./rig.ts";
import type { Subject } from "./subject.ts";

const imageLine = /^(\s*(?:- )?image: "?[^\s:"@]+)[^\s"]*/m;

function appOf(subject: Subject, repository: Repository): Keys {
  return {
    apps: { app: { source: { git: repository.url, path: subject.path }, cluster: "sandbox", wait: false } },
  };
}

function kubectlApply(subject: Subject, repository: Repository): string[] {
  const path = join(repository.directory, subject.path);
  return ["apply", "--server-side", ...(subject.kind === "kustomize" ? ["-k", path] : ["-R", "-f", path])];
}

/** kubectl fails on a custom resource whose definition is in the same run, and has to run again. */
async function kubectlUntilDone(rig: Rig, args: string[]): Promise<void> {
  if (!(await rig.peer("kubectl", args, { mayFail: true }))) await rig.peer("kubectl", args);
}

/** An empty cluster for each side; for Towline an empty Redis and no git mirror too. */
export async function* firstDeploy(subject: Subject): AsyncGenerator<Row> {
  const kubectl = await Rig.with(async (rig) => {
    const repository = await Repository.create(await rig.scratch(), subject.root);
    return time(() => kubectlUntilDone(rig, kubectlApply(subject, repository)));
  });
  const [figure, megabytes] = await Rig.with(async (rig) => {
    const towline = await rig.towline(
      appOf(subject, await Repository.create(await rig.scratch(), subject.root)),
    );
    return [await time(() => towline.deploy({ app: "app" })), await towline.peakMegabytes()];
  });
  yield {
    work: `${subject.name}: first deploy`,
    figure,
    unit: "ms",
    beside: { what: "kubectl", figure: kubectl },
  };
  yield { work: `${subject.name}: largest worker, at its peak`, figure: megabytes, unit: "MB" };
}

/** Both sides work on the same objects in the same API server, kubectl first. */
export async function* redeploy(subject: Subject, runs: number): AsyncGenerator<Row> {
  yield* await Rig.with(async (rig) => {
    const repository = await Repository.create(await rig.scratch(), subject.root);
    const towline = await rig.towline(appOf(subject, repository));
    const prepare = await lineChanger(towline, repository);
    const args = kubectlApply(subject, repository);

    await kubectlUntilDone(rig, args);
    const kubectl = (): Promise<unknown> => rig.peer("kubectl", args);
    const same = { what: "kubectl", figure: await medianTime(kubectl, { runs }) };
    const changed = { what: "kubectl", figure: await medianTime(kubectl, { runs, prepare }) };

    await towline.deploy({ app: "app" });
    const deployExpecting = (changes: boolean) => async (): Promise<void> => {
      const { objects } = await towline.deploy({ app: "app" });
      if (objects.some(({ action }) => action !== "unchanged") !== changes) {
        throw new Error(
          `A redeploy of ${subject.name} should have changed ${changes ? "something" : "nothing"}.`,
        );
      }
    };
    const row = (work: string, figure: number, beside: Row["beside"]): Row => ({
      work: `${subject.name}: ${work}`,
      figure,
      unit: "ms",
      beside,
    });
    const rows = [
      row("unchanged", await medianTime(deployExpecting(false), { runs }), same),
      row("one line changed", await medianTime(deployExpecting(true), { runs, prepare }), changed),
    ];
    await towline.stop();
    return [
      ...rows,
      row(
        "one line changed, one-shot CLI",
        await medianTime(await oneShot(rig, subject, repository), { runs, prepare }),
        changed,
      ),
    ];
  });
}

/** A new process with its own Redis and pools each time. Only its state directory is warm. */
async function oneShot(rig: Rig, subject: Subject, repository: Repository): Promise<() => Promise<unknown>> {
  const env = {
    TOWLINE_HOME: await rig.scratch(),
    KUBECONFIG: rig.sandbox.kubeconfig,
    PATH: rig.programs.path,
  };
  const args = [
    "deploy",
    "app",
    "--from",
    repository.url,
    "--path",
    subject.path,
    "--no-wait",
    "--take-ownership",
  ];
  return () => execa("node", [executable, ...args], { env, cwd: env.TOWLINE_HOME });
}

/** Gives a function that commits a new tag on the first image line that shows in the app's objects. */
async function lineChanger(towline: Towline, repository: Repository): Promise<() => Promise<unknown>> {
  const { id } = await towline.deploy({ app: "app", kind: "deps" });
  let version = 0;
  for (const file of await towline.client.dependencies(id)) {
    const text = await readFile(join(repository.directory, file), "utf8");
    if (!imageLine.test(text) || !/^kind: Deployment/m.test(text)) continue;
    const change = (): Promise<unknown> =>
      repository.commit({ [file]: text.replace(imageLine, `$1:bench-${++version}`) });
    await change();
    const { images } = await towline.deploy({ app: "app", kind: "render" });
    if (images.some(({ resultImage }) => resultImage.endsWith(`:bench-${version}`))) return change;
  }
  throw new Error("The directory has no Deployment with an image line to change.");
}
