import { matchesAny } from "./pattern.ts";
import type { Role } from "./role.ts";

/** A role in the lanes that match both lists of patterns. */
export interface Grant {
  role: Role;
  apps: string[];
  targets: string[];
}

/** Either name may be a pattern. A grant then has to cover all that it could match. */
export interface Scope {
  app: string;
  target: string;
}

export const everyLane: Scope = { app: "*", target: "*" };

const ranks: Record<Role, number> = { viewer: 0, deployer: 1, admin: 2 };

export function reaches({ role }: Grant, least: Role): boolean {
  return ranks[role] >= ranks[least];
}

/** Those that cover `scope`, highest first. A part of it that is left out may be any. */
export function grantsFor(grants: readonly Grant[], { app, target }: Partial<Scope>): Grant[] {
  return grants
    .filter(({ apps }) => app === undefined || matchesAny(apps, app))
    .filter(({ targets }) => target === undefined || matchesAny(targets, target))
    .sort((a, b) => ranks[b.role] - ranks[a.role]);
}

/** Grants add up by lane: one grant must have the role, the app and the target. */
export function hasRole({ grants }: { grants: readonly Grant[] }, least: Role, scope: Scope): boolean {
  return grantsFor(grants, scope).some((grant) => reaches(grant, least));
}
