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
export async function personOf(
  claims: Claims,
  oidc: OidcConfig,
  keyspace: Keyspace,
  requireGrant: (person: Person) => void,
): Promise<Person> {
  const { redis } = keyspace;
  const key = keyspace.key("people", sha256(`${oidc.issuer} ${oidc.nameClaim ?? ""}`).slice(0, 16));
  const groups = [claims[oidc.groupsClaim]].flat().filter((group) => typeof group === "string");
  const admitted = (name: string): Person => {
    const person = { issuer: oidc.issuer, name: personPrefix + name, groups };
    requireGrant(person);
    return person;
  };
  const subject = `subject ${claims.sub}`;
  const known = await redis.hget(key, subject);
  if (known !== null) return admitted(known);

  const wanted = claimedName(claims, oidc);
  const plain = plainName.test(wanted) ? wanted : "";
  const field = `name ${plain.toLowerCase()}`;
  const isFree = plain !== "" && ((await redis.hget(key, field)) ?? claims.sub) === claims.sub;
  const name = isFree ? plain : `${plain}#${sha256(claims.sub).slice(0, 16)}`;
  // Before anything is stored, so that those who may not sign in take no names.
  const person = admitted(name);
  const settle = async (at: string, value: string): Promise<boolean> =>
    (await redis.hsetnx(key, at, value)) === 1 || (await redis.hget(key, at)) === value;
  if ((!isFree || (await settle(field, claims.sub))) && (await settle(subject, name))) return person;
  throw new HttpError(409, "Another sign-in took that name or account at the same time.");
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
