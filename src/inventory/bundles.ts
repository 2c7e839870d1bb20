import type { Predecessor } from "../formats/olm/upgrade.ts";
import type { BundleFacts } from "../model/bundle.ts";
import type { Inventory } from "./format.ts";

// An install's facts name the bundle that it last finished with, and the one that a deploy has begun to write.

type Slot = "bundle" | "begunBundle";
type Facts = Inventory["installs"][string];

const slots: readonly Slot[] = ["bundle", "begunBundle"];

/** The bundles that `next` would be installed over, the finished one first. None for a first install. */
export function predecessorsOf(
  next: BundleFacts,
  all: readonly BundleFacts[],
  { installs }: Inventory,
): Predecessor[] {
  const entries = Object.entries(installs).filter(([, facts]) => facts["bundle.name"]);
  // An install that was renamed is known by its package.
  const [, facts = {}] =
    entries.find(([name]) => name === next.install) ??
    entries.find(
      ([name, facts]) =>
        facts["bundle.package"] === next.package && !all.some(({ install }) => install === name),
    ) ??
    [];
  return slots.flatMap((slot) => {
    const fact = (key: keyof Predecessor): string => facts[`${slot}.${key}`] ?? "";
    return fact("name")
      ? { name: fact("name"), version: fact("version"), substitutesFor: fact("substitutesFor") }
      : [];
  });
}

/** Records that an upgrade has begun, so that if it fails, a bundle that replaces the failed one is accepted. */
export function withBegunBundles(inventory: Inventory, bundles: readonly BundleFacts[] = []): Inventory {
  return changeFacts(inventory, bundles, (facts, bundle) => {
    const isUpgrade = bundle && facts["bundle.name"] && facts["bundle.name"] !== bundle.name;
    return isUpgrade ? { ...without(facts, ["begunBundle"]), ...factsOf("begunBundle", bundle) } : facts;
  });
}

export function withFinishedBundles(inventory: Inventory, bundles: readonly BundleFacts[] = []): Inventory {
  return changeFacts(inventory, bundles, (facts, bundle) => ({
    ...without(facts, slots),
    ...(bundle && factsOf("bundle", bundle)),
  }));
}

function changeFacts(
  inventory: Inventory,
  bundles: readonly BundleFacts[],
  change: (facts: Facts, bundle: BundleFacts | undefined) => Facts,
): Inventory {
  const installs = Object.entries(inventory.installs).map(([name, facts]) => [
    name,
    change(
      facts,
      bundles.find(({ install }) => install === name),
    ),
  ]);
  return { ...inventory, installs: Object.fromEntries(installs) };
}

function factsOf(slot: Slot, bundle: BundleFacts): Facts {
  const keys = ["name", "package", "version", "substitutesFor"] as const;
  return Object.fromEntries(keys.filter((key) => bundle[key]).map((key) => [`${slot}.${key}`, bundle[key]]));
}

function without(facts: Facts, emptied: readonly Slot[]): Facts {
  return Object.fromEntries(
    Object.entries(facts).filter(([key]) => !emptied.some((slot) => key.startsWith(`${slot}.`))),
  );
}
