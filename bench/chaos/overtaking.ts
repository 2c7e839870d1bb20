import type { Passing } from "./gateway.ts";
import type { Lane } from "./lane.ts";
import type { Site } from "./site.ts";
import type { Traffic } from "./traffic.ts";

/** Holds the deploy that `request` asks for as it comes to apply, before it has read anything there. */
export async function holdBeforeApply(
  { gateway }: Site,
  lane: Lane,
  request: () => Promise<unknown>,
  meanwhile: () => Promise<unknown>,
): Promise<void> {
  const readsInventory = ({ sender, request, namespace, name }: Passing): boolean =>
    sender.startsWith("apply") &&
    request.method === "GET" &&
    namespace === lane.name &&
    name === lane.inventory;
  const held = gateway.ambushes.next(readsInventory, async () => {
    await requested;
    await meanwhile();
    return undefined;
  });
  const requested = request();
  await Promise.all([held, requested]);
}

/** A deploy has resolved its ref, and the second install deploys a newer commit before it can write. */
export async function overtake(site: Site, traffic: Traffic, lane: Lane): Promise<void> {
  await traffic.settled(lane);
  let older = "";
  await holdBeforeApply(
    site,
    lane,
    async () => {
      [older = ""] = await traffic.push(lane, "api");
    },
    async () => {
      await traffic.push(lane, "second install");
      await traffic.settled(lane);
    },
  );
  // A newer commit would hide what the older deploy does next.
  await traffic.outcome(older);
}
