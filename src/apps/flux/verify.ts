import type { Identity } from "../../model/identity.ts";
import type { Signed } from "../../model/spec/verify.ts";
import type { Draft } from "./draft.ts";
import { type SourceKeys, setting } from "./keys.ts";
import { Fault, nameKey, verifyPaths } from "./resources/declared.ts";
import type { GitVerification } from "./resources/sources.ts";

const modes = { head: "commit", HEAD: "commit", Tag: "tag", TagAndHEAD: "both" } satisfies Record<
  string,
  Signed
>;

export function verifyKeys(
  kind: "git" | "oci",
  namespace: string,
  verify: GitVerification | undefined,
): Pick<SourceKeys, "verify"> {
  if (!verify) return {};
  const { secretRef, mode = "HEAD" } = verify;
  return { verify: { secret: { ...secretRef, namespace }, ...(kind === "git" && { signed: modes[mode] }) } };
}

/** The Secret with its keys. */
export function verifyReads(namespace: string, verify: GitVerification | undefined): Identity[] {
  return verify ? [setting("Secret", namespace, verify.secretRef.name)] : [];
}

/** The app's sources that are taken without their `verify`. */
export function unverifiedOf({ resource, references }: Draft): string[] {
  const all = [resource, ...references.flatMap((one) => one.resource ?? [])];
  return [...new Set(all.filter(({ isUnverified }) => isUnverified).map(nameKey))];
}

/** Any fault bars an app that is to be verified, since its last good definition may be from before that. */
export function barredIfVerified({ resource, references, outcome }: Draft): Draft["outcome"] {
  if (!(outcome instanceof Fault) || outcome.bars) return outcome;
  const isVerified = [resource, ...references.map((one) => one.resource)]
    .flatMap((one) => [one, one?.rival])
    .some((one) => verifyPaths.some((path) => one?.at(...path)));
  return isVerified ? outcome.barring() : outcome;
}
