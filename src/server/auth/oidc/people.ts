import { personPrefix } from "../../../config/schema/sign-in.ts";
import type { OidcConfig } from "../../../config/server.ts";
import { sha256 } from "../../../model/digest.ts";
import type { Keyspace } from "../../../store/redis/keyspace.ts";
import { HttpError } from "../../errors.ts";
import type { Person } from "../sessions.ts";
import type { Claims } from "./provider.ts";

/** No space, look-alike letter or `#`, which marks the names that are made here. */
const plainName = /^[\w.@+|:=-]{1,128}$/;

/**
 * Only the subject is sure to be one person's for good. So a name belongs to the first subject that signs in with
 * it, and a subject keeps its first name: no one becomes someone else, or a second person, by renaming themselves.
 */
export async function personOf(claims: Claims, oidc: OidcConfig, keyspace: Keyspace): Promise<Person> {
  const { redis } = keyspace;
  const key = keyspace.key("people", sha256(`${oidc.issuer} ${oidc.nameClaim ?? ""}`).slice(0, 16));
  const settle = async (field: string, value: string): Promise<string | null> =>
    (await redis.hsetnx(key, field, value)) ? value : redis.hget(key, field);
  const choose = async (): Promise<string> => {
    const wanted = claimedName(claims, oidc);
    const isPlain = plainName.test(wanted);
    if (isPlain && (await settle(`name ${wanted.toLowerCase()}`, claims.sub)) === claims.sub) return wanted;
    return `${isPlain ? wanted : ""}#${sha256(claims.sub).slice(0, 16)}`;
  };
  const field = `subject ${claims.sub}`;
  const name = (await redis.hget(key, field)) ?? (await settle(field, await choose()));
  if (name === null) throw new HttpError(503, "Redis lost its data during the sign-in.");
  const groups = [claims[oidc.groupsClaim]].flat().filter((group) => typeof group === "string");
  return { issuer: oidc.issuer, name: personPrefix + name, groups };
}

function claimedName(claims: Claims, { nameClaim }: OidcConfig): string {
  const name = (nameClaim ? [nameClaim] : ["preferred_username", "email", "sub"])
    .filter((claim) => claim !== "email" || claims.email_verified === true)
    .map((claim) => claims[claim])
    .find((value) => typeof value === "string" && value !== "");
  if (typeof name === "string") return name;
  const lacking = nameClaim === "email" ? "verified email" : `"${nameClaim}" claim`;
  throw new HttpError(403, `The provider gives no ${lacking} for you, which server.oidc.nameClaim asks for.`);
}
