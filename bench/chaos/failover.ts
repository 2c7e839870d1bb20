import type { Scene } from "./inspection.ts";
import type { Lane } from "./lane.ts";
import { holdBeforeApply } from "./overtaking.ts";
import { releaseNewest, resume, succeeded } from "./suspensions.ts";

// In each, a replica stops hearing from its primary as a request is about to write. The primary finishes that
// request, and one install or the other a newer deploy. Then the replica is promoted, and runs the request again.

export async function replayDeploy(scene: Scene, lane: Lane): Promise<void> {
  const { traffic } = scene;
  await traffic.settled(lane);
  const cutOffAt = await cutOffBeforeApply(scene, lane, () => traffic.push(lane, "api"));
  await traffic.push(lane, "api");
  await failOver(scene, lane, cutOffAt);
}

export async function replayRollback(scene: Scene, lane: Lane): Promise<void> {
  const { traffic } = scene;
  const release = await releaseNewest(scene, lane);
  await traffic.push(lane, "api");
  await traffic.settled(lane);
  const suspension = lane.noteSuspension({ restores: release.generation });
  let rollback = "";
  const cutOffAt = await cutOffBeforeApply(scene, lane, async () => {
    rollback = await traffic.request(lane, "api", { kind: "rollback", to: release.id });
  });
  await succeeded(scene, rollback);
  await lane.source.advance([lane]);
  await resume(scene, lane, suspension);
  await failOver(scene, lane, cutOffAt);
  // The replica took the lane to be suspended until the rollback had read the inventory.
  suspension.refusesUntil = Date.now();
}

async function cutOffBeforeApply(
  { site }: Scene,
  lane: Lane,
  request: () => Promise<unknown>,
): Promise<number> {
  let cutOffAt = 0;
  await holdBeforeApply(site, lane, request, async () => {
    cutOffAt = await site.redis.cutReplicaOff();
  });
  return cutOffAt;
}

async function failOver({ site, traffic }: Scene, lane: Lane, cutOffAt: number): Promise<void> {
  await traffic.settled(lane);
  const replayed = await site.redis.failOver(cutOffAt);
  traffic.replay(replayed);
  // A newer commit would hide what they do.
  for (const [id, app] of replayed) if (app === lane.name) await traffic.outcome(id);
}
