import { createHash, timingSafeEqual } from "node:crypto";
import type { Caller } from "../../api/wire.ts";
import type { TokenConfig } from "../../config/config.ts";
import { readableSecrets } from "../../config/secret.ts";
import { UsageError } from "../../model/errors.ts";
import { everyLane, type Grant, grantsFor, hasRole, type Scope } from "../../model/grants.ts";

/** Who asks. Ask `hasRole` or `requireRole` what they may do in a lane. */
export interface Principal {
  /** No two callers share one. It is recorded on deploys, and approvals compare it. */
  name: string;
  groups: string[];
  grants: Grant[];
}

/** Whoever reaches a server that has no tokens, which takes being on its machine. */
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

/** `derive` turns a token's value into what `given` should be, if that is not the value itself. */
export function findPrincipal(
  tokens: readonly TokenConfig[],
  given: string,
  derive = (value: string): string => value,
): Principal | undefined {
  const [match] = tokens.filter(({ token }) =>
    readableSecrets([token]).some(
      (value) => value.trim() !== "" && isSameSecret(derive(value.trim()), given),
    ),
  );
  if (!match) return undefined;
  const { name, role, apps, targets } = match;
  return { name, groups: [], grants: [{ role, apps, targets }] };
}

/** Refuses tokens that could never be used, or never told apart. */
export function checkTokens(tokens: readonly TokenConfig[]): void {
  const names = new Map<string, string>();
  for (const { name, token } of tokens) {
    const value = token.reveal().trim();
    if (!/^[!-~]+$/.test(value)) {
      throw new UsageError(`The token ${name} is empty, or holds a space or a character outside ASCII.`);
    }
    if (names.has(value))
      throw new UsageError(`The tokens ${names.get(value)} and ${name} have the same value.`);
    names.set(value, name);
  }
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
