import type { KubeObject } from "../../../model/object.ts";
import type { HookEvent } from "../../../model/policy.ts";
import { runsToAnEnd, tierOf } from "../object-kinds.ts";
import { shortDigest } from "./fingerprint.ts";
import { type DueHooks, type HookRun, keyOf } from "./plan.ts";

export type Occasion = "install" | "upgrade" | "delete";

export interface HookTerms {
  deployId: string;
  /** By install name. */
  occasion: (install: string) => Occasion;
  /** The `hookId`s of what an unfinished deploy of the same objects has already run. */
  finished: readonly string[];
}

export const noHooks: DueHooks = { before: [], during: new Map(), after: [], discarded: new Set() };

export function hookId({ event, key }: Omit<HookRun, "name">): string {
  return `${event} ${key}`;
}

export function dueHooks(objects: readonly KubeObject[], terms: HookTerms): DueHooks {
  const occasion = ({ origin }: KubeObject): Occasion => terms.occasion(origin.install);
  const before = phase(objects, terms, (object) => `pre-${occasion(object)}`);
  const sync = phase(objects, terms, (object) => (occasion(object) === "delete" ? undefined : "sync"));
  const after = phase(objects, terms, (object) => `post-${occasion(object)}`);

  const during = new Map<number, HookRun[]>();
  for (const [run, { policy }] of sync) during.set(policy.wave, [...(during.get(policy.wave) ?? []), run]);
  const discarded = [...before, ...sync, ...after]
    .filter(([, { policy }]) => policy.hook?.deleteOn.includes("success"))
    .map(([run]) => run);
  return { before: [...before.keys()], during, after: [...after.keys()], discarded: new Set(discarded) };
}

export function failureHooks(objects: readonly KubeObject[], terms: HookTerms): HookRun[] {
  return [...phase(objects, { ...terms, finished: [] }, () => "failure").keys()];
}

function phase(
  objects: readonly KubeObject[],
  { deployId, finished }: HookTerms,
  eventOf: (object: KubeObject) => HookEvent | undefined,
): Map<HookRun, KubeObject> {
  const runs = objects
    .filter(({ policy }) => policy.hook)
    .sort(inHookOrder)
    .flatMap((object): [HookRun, KubeObject][] => {
      const event = eventOf(object);
      if (!event || !object.policy.hook?.events.includes(event)) return [];
      const name = object.policy.hook.generated
        ? generatedName(object, `${deployId} ${event}`)
        : object.identity.name;
      return [[{ key: keyOf(object), event, name }, object]];
    });
  const isFinished = (run: HookRun): boolean => finished.includes(hookId(run));
  if (runs.every(([run]) => isFinished(run))) return new Map();
  // What only has to exist is made again if its delete policy removed it, as the rest may need it.
  const isGone = ({ identity, policy }: KubeObject): boolean =>
    !runsToAnEnd(identity) && policy.hook?.deleteOn.includes("success") === true;
  return new Map(runs.filter(([run, object]) => !isFinished(run) || isGone(object)));
}

function inHookOrder(a: KubeObject, b: KubeObject): number {
  return (
    a.policy.wave - b.policy.wave ||
    (a.policy.hook?.weight ?? 0) - (b.policy.hook?.weight ?? 0) ||
    tierOf(a.identity) - tierOf(b.identity) ||
    Number(a.identity.name > b.identity.name) - Number(a.identity.name < b.identity.name)
  );
}

/** Not left to the API server: a run that follows a crash has to find the hook again. */
function generatedName({ identity }: KubeObject, seed: string): string {
  return identity.name.slice(0, 55) + shortDigest([seed, identity.name]).slice(0, 8);
}
