import { personPrefix } from "../../config/schema/sign-in.ts";
import type { GrantConfig, ServerConfig } from "../../config/server.ts";
import type { ApprovalRule } from "../../model/approval.ts";
import { hasRole, type Scope } from "../../model/grants.ts";

/** Whether the server's config lets too few callers besides the requester answer. A group may have any members. */
export function hasTooFewApprovers(
  { by, count }: ApprovalRule,
  lane: Scope,
  requester: string,
  { tokens, grants }: ServerConfig,
): boolean {
  const all = [
    ...tokens.map((token): GrantConfig => ({ ...token, to: { kind: "token", name: token.name } })),
    ...grants,
  ];
  const able = all
    .filter((grant) => hasRole({ grants: [grant] }, by ? "viewer" : "deployer", lane))
    .map(({ to }) => to);
  const isPerson = (name: string): boolean => name.startsWith(personPrefix);
  const isGroup = (name: string): boolean => {
    const kinds = all.filter(({ to }) => to.name === name).map(({ to }) => to.kind);
    return kinds.includes("group") || (kinds.length === 0 && !isPerson(name));
  };
  const takesAnyPerson = by?.some(isGroup) ?? true;
  const admitsAnyPerson = able.some(({ kind }) => kind === "group");
  if (takesAnyPerson && admitsAnyPerson) return false;
  const names = new Set([
    ...able
      .filter(({ kind, name }) => !by || by.includes(name) || (kind === "person" && takesAnyPerson))
      .map(({ name }) => name),
    ...(admitsAnyPerson && by ? by.filter(isPerson) : []),
  ]);
  names.delete(requester);
  return names.size < count;
}
