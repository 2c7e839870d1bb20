import { type Edition, ownExtra } from "./content.ts";
import { markGeneration, type Passing } from "./gateway.ts";
import type { Lane } from "./lane.ts";
import type { Site } from "./site.ts";
import type { Channel, Traffic } from "./traffic.ts";

/** One write of an older deploy, and the two commits that make it wrong by the time it arrives. */
interface Plot {
  name: string;
  effect: Passing["effect"];
  older?: Partial<Edition>;
  newer?: Partial<Edition>;
}

/** Each starts from the edition that the lane holds. */
export const plots = {
  update: () => ({ name: "settings", effect: "update" }),
  // The newer deploy has nothing to write there, so only its stamp changes the object's version.
  "update of an unchanged object": ({ toggle }) => ({
    name: "toggle",
    effect: "update",
    older: { toggle: !toggle },
    newer: { toggle },
  }),
  delete: ({ generation }) => ({
    name: ownExtra(generation),
    effect: "delete",
    newer: { extras: [ownExtra(generation), ownExtra(generation + 2)] },
  }),
  create: ({ generation }) => ({ name: ownExtra(generation + 1), effect: "create" }),
} satisfies Record<string, (held: Edition) => Plot>;

/**
 * The worst case: a write has left its worker, and arrives when a newer deploy has succeeded. That deploy comes by
 * `channel`. The caller has the lane alone.
 */
export async function ambush(
  { gateway, workers }: Site,
  traffic: Traffic,
  lane: Lane,
  devise: (held: Edition) => Plot,
  channel: Channel,
): Promise<void> {
  await traffic.settled(lane);
  const held = lane.editions.at(-1);
  if (!held) throw new Error(`${lane.name} has no commit.`);
  const { name, effect, older, newer } = devise(held);
  const stale = held.generation + 1;
  const isTheWrite = (passing: Passing): boolean =>
    passing.namespace === lane.name &&
    passing.name === name &&
    passing.effect === effect &&
    (passing.generation ?? stale) === stale;
  const deployNewer = (): Promise<void> => {
    const deployed = traffic.push(lane, channel, newer).then(() => traffic.settled(lane));
    // Whoever takes the deploy over must not make the same write, which would shut out the first by itself.
    return gateway.ambushes.until(deployed, isTheWrite, async () => 503);
  };

  const caught = gateway.ambushes.next(isTheWrite, async ({ sender, request, generation }) => {
    if (generation === undefined && effect !== "delete") markGeneration(request, stale);
    // In its own install, nothing gets past a worker that is awake.
    if (channel === "second install") await deployNewer();
    else await workers.find((worker) => worker.name === sender)?.frozen(deployNewer);
    return undefined;
  });
  await Promise.all([caught.then(({ delivered }) => delivered), traffic.push(lane, "api", older)]);
}
