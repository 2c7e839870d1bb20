import type { Config } from "../../config/config.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import { safeguardsFor } from "../gates/safeguards.ts";
import { kindOf } from "../lanes/record.ts";
import type { Entry } from "../lanes/transitions/enter.ts";

/**
 * Gives the deploys of one request for one app the safeguards that `specs` ask for, and marks those that are to
 * be a rollout. A target alone is none, unless it is all that the app has or no one asked for it.
 */
export function addSafeguards(
  entries: readonly Entry[],
  {
    specs,
    config,
    isAutomatic = false,
  }: { specs: readonly AppSpec[]; config: Config; isAutomatic?: boolean },
): void {
  const inSteps = new Map(specs.flatMap((spec) => (spec.rollout ? [[spec.target, spec]] : [])));
  const candidates = entries.filter((entry) => {
    const { writes, purpose } = kindOf(entry);
    const { target, options } = entry.terms;
    return writes && purpose === "source" && !options.override && !options.confirm && inSteps.has(target);
  });
  const members = isAutomatic || candidates.length >= Math.min(2, inSteps.size) ? candidates : [];
  for (const entry of members) entry.member = inSteps.get(entry.terms.target);
  const rolledOut = new Set(members.map(({ terms }) => terms.target));
  for (const { terms, fields } of entries)
    fields.safeguards = safeguardsFor(terms, { specs, rolledOut, config });
}

/** Where the catalogue has a target, its word counts, and not that of a spec that a request or an old deploy brings. */
export function bindingSpecs(listed: readonly AppSpec[] | undefined, brought: readonly AppSpec[]): AppSpec[] {
  const guarded = (listed ?? []).filter(({ approval, rollout }) => approval || rollout);
  return [...guarded, ...brought.filter(({ target }) => !guarded.some((spec) => spec.target === target))];
}
