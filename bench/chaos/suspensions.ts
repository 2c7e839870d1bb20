import type { Deploy } from "../../src/model/deploy.ts";
import { readHoldings } from "./checks.ts";
import type { Scene } from "./inspection.ts";
import type { Lane, Rollback, Suspension } from "./lane.ts";

// Each of these takes a lane that it has alone, and a Redis that loses nothing unless it says so.

/** Suspends the lane in the middle of a deploy. After `meanwhile`, both installs are asked for a newer commit. */
export async function suspend(scene: Scene, lane: Lane, meanwhile: () => Promise<unknown>): Promise<void> {
  const { traffic } = scene;
  await traffic.settled(lane);
  await beginDeploy(scene, lane);
  const suspension = lane.noteSuspension();
  await succeeded(scene, await traffic.request(lane, "api", { kind: "suspend" }));
  await meanwhile();
  await askInVain(scene, lane);
  await resume(scene, lane, suspension);
}

/** Rolls the lane back in the middle of a deploy. Both installs are then asked for a newer commit. */
export async function rollBack(scene: Scene, lane: Lane, namesRelease: boolean): Promise<void> {
  const { traffic, cluster } = scene;
  const release = await releaseNewest(scene, lane);
  await beginDeploy(scene, lane);
  const rollback: Rollback = { restores: release.generation };
  const suspension = lane.noteSuspension(rollback);
  const terms = { kind: "rollback", ...(namesRelease && { to: release.id }) } as const;
  await succeeded(scene, await traffic.request(lane, "api", terms));
  await askInVain(scene, lane);
  rollback.found = await readHoldings(cluster, lane);
  await resume(scene, lane, suspension);
}

/** Has the first install deploy the newest commit, so that its history has that release. */
export async function releaseNewest(
  { traffic }: Scene,
  lane: Lane,
): Promise<{ id: string; generation: number }> {
  await traffic.settled(lane);
  for (;;) {
    const deploy = await traffic.outcome(await traffic.request(lane, "api"));
    if (deploy?.state === "succeeded") return { id: deploy.id, generation: lane.generation };
    if (deploy?.state === "failed") throw new Error(describeOutcome(deploy));
  }
}

/** Ends the suspension in the first install, and asks the second for the newest commit. */
export async function resume(scene: Scene, lane: Lane, suspension: Suspension): Promise<void> {
  const { traffic } = scene;
  suspension.resumedAt = Date.now();
  await succeeded(scene, await traffic.request(lane, "api", { kind: "resume" }));
  suspension.refusesUntil = Date.now();
  await traffic.request(lane, "second install");
}

export async function succeeded({ traffic }: Scene, id: string): Promise<void> {
  const deploy = await traffic.outcome(id);
  if (deploy?.state !== "succeeded") throw new Error(deploy ? describeOutcome(deploy) : `${id} was lost.`);
}

function describeOutcome({ kind, id, app, state, error }: Deploy): string {
  return `The ${kind} ${id} of ${app} is ${state}: ${error?.message}`;
}

/** Resolves as the next commit's first write is on its way. */
async function beginDeploy({ site, traffic }: Scene, lane: Lane): Promise<void> {
  const next = lane.generation + 1;
  const writing = site.gateway.ambushes.next(
    ({ effect, namespace, generation }) => !!effect && namespace === lane.name && generation === next,
    async () => undefined,
  );
  await Promise.all([writing, traffic.push(lane, "api")]);
}

async function askInVain({ traffic }: Scene, lane: Lane): Promise<void> {
  const ids = await traffic.push(lane, "api");
  ids.push(await traffic.request(lane, "second install"));
  await Promise.all(ids.map((id) => traffic.outcome(id)));
}
