import { until } from "../rig.ts";
import { type Edition, ownExtra } from "./content.ts";
import { markGeneration, type Passing } from "./gateway.ts";
import type { Lane } from "./lane.ts";
import type { Site } from "./site.ts";
import type { Traffic } from "./traffic.ts";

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

/** The worst case: a write has left its worker, which freezes, and arrives when a newer deploy has succeeded. */
export function ambush(
  { gateway, workers }: Site,
  traffic: Traffic,
  lane: Lane,
  devise: (held: Edition) => Plot,
): Promise<void> {
  const settled = (): Promise<void> =>
    until(`${lane.name} to reach its newest commit`, async () => traffic.applied(lane) === lane.generation);

  return lane.alone(async () => {
    await settled();
    const held = lane.editions.at(-1);
    if (!held) throw new Error(`${lane.name} has no commit.`);
    const { name, effect, older, newer } = devise(held);
    const stale = held.generation + 1;
    const isTheWrite = (passing: Passing): boolean =>
      passing.namespace === lane.name &&
      passing.name === name &&
      passing.effect === effect &&
      (passing.generation ?? stale) === stale;

    const caught = gateway.ambushes.next(isTheWrite, async ({ sender, request, generation }) => {
      if (generation === undefined && effect !== "delete") markGeneration(request, stale);
      await workers
        .find((worker) => worker.name === sender)
        ?.frozen(() =>
          // Whoever takes the deploy over must not make the same write, which would shut out the first by itself.
          gateway.ambushes.until(traffic.push(lane, "api", newer).then(settled), isTheWrite, async () => 503),
        );
      return undefined;
    });
    await Promise.all([caught.then(({ delivered }) => delivered), traffic.push(lane, "api", older)]);
  });
}
