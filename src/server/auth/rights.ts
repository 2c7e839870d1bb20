import type { DeployRequest } from "../../api/client.ts";
import type { Deploy } from "../../model/deploy.ts";
import { type Grant, grantsFor, hasRole, reaches, type Scope } from "../../model/grants.ts";
import type { DeployKind } from "../../model/kinds.ts";
import { fetches, kinds } from "../../model/kinds.ts";
import { requestOptions } from "../../model/options.ts";
import { matchesAny } from "../../model/pattern.ts";
import type { Role } from "../../model/role.ts";
import { sourceFacts } from "../../model/spec/source.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import { HttpError } from "../errors.ts";
import type { Principal } from "./principal.ts";

/** What any deployer's request has. A field that is neither here nor an option, such as `specs`, is an admin's. */
const addressFields: readonly string[] = ["app", "kind", "target"] satisfies (keyof DeployRequest)[];

/** Only for what comes before the lanes are known, or belongs to none. It allows nothing in any one lane. */
export function requireRoleSomewhere(
  { name, grants }: Principal,
  least: Role,
  subject: string,
  field?: string,
): void {
  const [highest] = grantsFor(grants, {});
  if (highest && reaches(highest, least)) return;
  throw new HttpError(
    403,
    `${subject} needs the role ${least}, and ${name} has ${highest?.role ?? "none"}.`,
    field,
  );
}

export function requireRole(
  principal: Principal,
  least: Role,
  lane: Scope,
  subject: string,
  field?: string,
): void {
  if (hasRole(principal, least, lane)) return;
  const held = grantsFor(principal.grants, lane)[0]?.role ?? "none";
  const message = `${subject} needs the role ${least}, and ${principal.name} has ${held} for ${lane.app} at ${lane.target}.`;
  throw new HttpError(403, message, field);
}

/** Refuses to name an app, a target or the two together, unless the principal sees some lane there. */
export function requireScope({ name, grants }: Principal, { app, target }: Partial<Scope>): void {
  const refuse = (field: keyof Scope, asked: string | undefined, among: readonly Grant[]): never => {
    const patterns = new Set(among.flatMap((grant) => grant[`${field}s`]));
    const message = `${name} has no rights for the ${field} ${JSON.stringify(asked)}, only for: ${[...patterns].join(", ")}.`;
    throw new HttpError(403, message, field);
  };
  const forApp = grantsFor(grants, { app });
  if (forApp.length === 0) refuse("app", app, grants);
  if (grantsFor(forApp, { target }).length === 0) refuse("target", target, forApp);
}

/** `fields` are the names of those that the request sets. */
export function requireRequest(
  principal: Principal,
  lane: Scope,
  kind: DeployKind,
  fields: readonly string[],
): void {
  requireRole(principal, kinds[kind].role, lane, `The kind "${kind}"`, "kind");
  for (const field of fields.filter((name) => !addressFields.includes(name)))
    requireRole(principal, requestOptions.get(field)?.role ?? "admin", lane, `The field "${field}"`, field);
}

/** A lane, with its spec in the catalogue if it is still there. */
export interface KnownLane extends Scope {
  spec: AppSpec | undefined;
}

export function requireRef(principal: Principal, lane: KnownLane, ref: string, field: string): void {
  const { spec } = lane;
  const own = spec?.source && sourceFacts(spec.source).ref;
  if (ref === own || matchesAny(spec?.allowRefs ?? [], ref)) return;
  const subject = `The ref ${JSON.stringify(ref)} is not in the app's allowRefs, so it`;
  requireRole(principal, "admin", lane, subject, field);
}

/** To deploy another deploy's revision in `lane` is to ask there for whatever that one asked for. */
export function requireRevisionOf(
  principal: Principal,
  lane: KnownLane,
  deploy: Pick<Deploy, "id" | "ref" | "ownSpec">,
  field: string,
): void {
  if (deploy.ownSpec)
    requireRole(principal, "admin", lane, `Deploy ${deploy.id} brought its own spec, so this`, field);
  if (deploy.ref !== undefined) requireRef(principal, lane, deploy.ref, field);
}

/** To retry a deploy or to confirm a diff is to make its request again. */
export function requireRepeatOf(
  principal: Principal,
  lane: KnownLane,
  deploy: Pick<Deploy, "id" | "kind" | "ref" | "ownSpec" | "options">,
  field: string,
): void {
  requireRequest(principal, lane, deploy.kind, deploy.options ?? []);
  // Stored objects have run in the lane before, and any deployer may restore them.
  const restores = !fetches(kinds[deploy.kind]);
  requireRevisionOf(principal, lane, restores ? { ...deploy, ref: undefined } : deploy, field);
}
