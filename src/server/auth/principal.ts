import { createHash, timingSafeEqual } from "node:crypto";
import type { Caller } from "../../api/wire.ts";
import { personPrefix } from "../../config/schema/sign-in.ts";
import type { Jobs, ServerConfig, TokenConfig } from "../../config/server.ts";
import { everyLane, type Grant, grantsFor, hasRole, type Scope } from "../../model/grants.ts";

/** Who asks. Ask `hasRole` or `requireRole` what they may do in a lane. */
export interface Principal {
  /** No two callers share one. It is recorded on deploys, and approvals compare it. */
  name: string;
  groups: string[];
  grants: Grant[];
}

/** Whoever reaches a server that has no way to sign in, which takes being on its machine. */
export const anonymous: Principal = {
  name: "anonymous",
  groups: [],
  grants: [{ role: "admin", apps: ["*"], targets: ["*"] }],
};

/** Compares digests, so that the time taken tells neither a secret's content nor its length. */
export function isSameSecret(a: string, b: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(a), digest(b));
}

export function principalOfToken(token: TokenConfig, { grants }: ServerConfig): Principal {
  const more = grants.filter(({ to }) => to.kind === "token" && to.name === token.name);
  return { name: token.name, groups: [], grants: [token, ...more].map(toGrant) };
}

/**
 * Whoever can make a group at the provider chooses its name. So one that would pass for a person, a token or a job
 * does not count, unless a grant vouches for it as a group.
 */
export function principalOfPerson(
  person: Pick<Principal, "name" | "groups">,
  server: ServerConfig,
): Principal {
  const grantees = server.grants.map(({ to }) => to);
  const taken = [...server.tokens, ...grantees.filter(({ kind }) => kind === "job")];
  const groups = person.groups.filter(
    (group) =>
      grantees.some(({ kind, name }) => kind === "group" && name === group) ||
      !(group.startsWith(personPrefix) || taken.some(({ name }) => name === group)),
  );
  const grants = server.grants.filter(
    ({ to }) =>
      (to.kind === "person" && to.name === person.name) || (to.kind === "group" && groups.includes(to.name)),
  );
  return { name: person.name, groups, grants: grants.map(toGrant) };
}

/** A job has each grant that fits it, and the name of the first. Nothing in its token becomes a name. */
export function principalOfJob(fits: (jobs: Jobs) => boolean, server: ServerConfig): Principal | undefined {
  const grants = server.grants.filter(({ to }) => to.kind === "job" && fits(to));
  return grants[0] && { name: grants[0].to.name, groups: [], grants: grants.map(toGrant) };
}

function toGrant({ role, apps, targets }: Grant): Grant {
  return { role, apps, targets };
}

/** Whether it sees the app at any target. */
export function seesApp({ grants }: Principal, app: string): boolean {
  return grantsFor(grants, { app }).length > 0;
}

export function seesLane(principal: Principal, lane: Scope): boolean {
  return hasRole(principal, "viewer", lane);
}

export function seesEveryLane(principal: Principal): boolean {
  return seesLane(principal, everyLane);
}

/** The fields that tell of one grant tell of the highest, so that together they claim no more than is true. */
export function toCaller(principal: Principal): Caller {
  const [highest] = grantsFor(principal.grants, {});
  return { ...principal, ...(highest ?? { role: "viewer", apps: [], targets: [] }) };
}
