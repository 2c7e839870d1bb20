import type { AppKeys, Translated } from "./keys.ts";
import type { Account } from "./resources/accounts.ts";
import type { Declared, Fault } from "./resources/declared.ts";
import type { Reference } from "./resources/references.ts";
import type { Variables } from "./variables.ts";

/** A Kustomization or a HelmRelease on its way to being an app. */
export interface Draft {
  name: string;
  resource: Declared;
  /** The Kustomization or HelmRelease that renders it. */
  parent: Draft | undefined;
  references: Reference[];
  /** Absent for an app with the rights of Flux itself. */
  account: Account | undefined;
  outcome: Translated | Fault;
  /** Itself, or by what it is defined from. */
  isSuspended?: boolean | undefined;
  variables?: Variables | undefined;
  dependsOn?: string[] | undefined;
  images?: { rules: NonNullable<AppKeys["images"]>; everyMs: number } | undefined;
}

/** The drafts that an app came out of, the nearest first. */
export function ancestorsOf({ parent }: Draft): Draft[] {
  return parent ? [parent, ...ancestorsOf(parent)] : [];
}

export function reachedFrom(
  starts: readonly string[],
  edges: ReadonlyMap<string, Iterable<string>>,
): Set<string> {
  const reached = new Set(starts);
  for (const name of reached) for (const next of edges.get(name) ?? []) reached.add(next);
  return reached;
}
