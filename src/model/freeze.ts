import { z } from "zod";
import { matchesAny } from "./pattern.ts";

/** A time in which some lanes get no deploys. For a recurring freeze, it is the present one or else the next. */
export const Freeze = z.object({
  /** Only one that an admin has set has this and `by`. The others are in the config. */
  id: z.string().optional(),
  by: z.string().optional(),
  name: z.string(),
  reason: z.string().optional(),
  /** Patterns. */
  apps: z.array(z.string()),
  targets: z.array(z.string()),
  from: z.string(),
  until: z.string(),
  cron: z.string().optional(),
  timeZone: z.string().optional(),
});
export type Freeze = z.infer<typeof Freeze>;

export const FreezeStatus = Freeze.extend({ active: z.boolean() });
export type FreezeStatus = z.infer<typeof FreezeStatus>;

const Patterns = z.union([z.string().min(1).max(200), z.array(z.string().min(1).max(200)).min(1).max(100)]);

/** Each of its lists may be given by its plural too, as a freeze shows it. */
export const FreezeRequest = z.strictObject({
  target: Patterns.optional(),
  targets: Patterns.optional(),
  app: Patterns.optional(),
  apps: Patterns.optional(),
  until: z.iso.datetime({ offset: true }),
  reason: z.string().trim().min(1).max(500),
});
export type FreezeRequest = z.infer<typeof FreezeRequest>;

export function patternsOf({ app, apps, target, targets }: FreezeRequest): Pick<Freeze, "apps" | "targets"> {
  const named = [app ?? [], apps ?? []].flat();
  return { apps: named.length > 0 ? named : ["*"], targets: [target ?? [], targets ?? []].flat() };
}

export function isActive({ from, until }: Freeze, now: number): boolean {
  return Date.parse(from) <= now && now < Date.parse(until);
}

/** The further names under which a freeze covers a lane whose own names a team has chosen. */
export const Aliases = z.object({ apps: z.array(z.string()), target: z.string() });
export type Aliases = z.infer<typeof Aliases>;

interface NamedLane {
  app: string;
  target: string;
  aliases?: Aliases | undefined;
}

export function concerns(
  freeze: Pick<Freeze, "apps" | "targets">,
  { app, target, aliases }: NamedLane,
): boolean {
  return (
    [app, ...(aliases?.apps ?? [])].some((name) => matchesAny(freeze.apps, name)) &&
    [target, aliases?.target ?? target].some((name) => matchesAny(freeze.targets, name))
  );
}

/** Of those that are in force for the lane, the one that ends last. */
export function freezeOn(freezes: readonly Freeze[], lane: NamedLane, now: number): Freeze | undefined {
  return freezes
    .filter((freeze) => isActive(freeze, now) && concerns(freeze, lane))
    .sort((a, b) => Date.parse(b.until) - Date.parse(a.until))[0];
}

export function describeFreeze({ name, reason }: Freeze): string {
  return `the freeze ${name}${reason ? ` (${reason})` : ""}`;
}
