import { join, relative } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { stringAt } from "../src/model/json.ts";
import { type Row, time } from "./measure.ts";
import { Repository } from "./repository.ts";
import { Rig, type Towline } from "./rig.ts";
import { numbered } from "./samples.ts";
import type { Subject } from "./subject.ts";

const count = 200;
const warmUps = 20;

/** The same directory as many new apps, each in a new namespace, on one API server. */
export async function* fleet(subject: Subject): AsyncGenerator<Row> {
  yield* await Rig.with(async (rig) => {
    const repository = await Repository.create(await rig.scratch(), subject.root);
    const source = { git: repository.url, path: subject.path };
    const [warm, timed] = [numbered("warm", warmUps), numbered("app", count)];
    const apps = [...warm, ...timed].map((name) => [
      name,
      { source, cluster: "sandbox", namespace: name, wait: false },
    ]);
    const towline = await rig.towline({ apps: Object.fromEntries(apps) });
    if (!(await fitsManyTimes(towline, "warm-0"))) return [];

    const install = await peerInstaller(rig, subject, join(repository.directory, subject.path));
    await Promise.all(warm.map((app) => towline.deploy({ app })));
    await install("warm");
    await settle();
    const figure = await time(() => Promise.all(timed.map((app) => towline.deploy({ app }))));
    await settle();
    const peer = await time(() => pLimit(4).map(numbered("peer", count), install));
    const what = `${subject.kind === "helm" ? "helm upgrade --install" : "kubectl"}, 4 at a time`;
    return [
      { work: `${subject.name}: ${count} new apps`, figure, unit: "ms", beside: { what, figure: peer } },
    ];
  });
}

/** Lets the controllers finish with one side's pods before the other side is timed. */
function settle(): Promise<void> {
  return sleep(20_000);
}

/** Only a small app that names no namespace and has nothing cluster-wide does. */
async function fitsManyTimes(towline: Towline, app: string): Promise<boolean> {
  const { id } = await towline.deploy({ app, kind: "render" });
  const objects = await towline.client.objects(id);
  return (
    objects.length <= 10 && objects.every((object) => stringAt(object, ["metadata", "namespace"]) === app)
  );
}

/** One process for each app, which also makes its namespace. */
async function peerInstaller(
  rig: Rig,
  subject: Subject,
  path: string,
): Promise<(name: string) => Promise<unknown>> {
  if (subject.kind === "helm") {
    return (name) =>
      rig.peer("helm", ["upgrade", "--install", name, path, "--namespace", name, "--create-namespace"]);
  }
  const overlays = await Repository.create(await rig.scratch());
  const files = ["warm", ...numbered("peer", count)].flatMap((name) => {
    const resources = ["namespace.json", relative(join(overlays.directory, name), path)];
    return [
      [`${name}/kustomization.yaml`, JSON.stringify({ namespace: name, resources })],
      [`${name}/namespace.json`, JSON.stringify({ apiVersion: "v1", kind: "Namespace", metadata: { name } })],
    ];
  });
  await overlays.commit(Object.fromEntries(files));
  return (name) => rig.peer("kubectl", ["apply", "--server-side", "-k", join(overlays.directory, name)]);
}
