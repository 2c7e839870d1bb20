import { z } from "zod";
import { PermanentError } from "./errors.ts";
import { describeIdentity, type Identity } from "./identity.ts";
import { matchesPattern } from "./pattern.ts";

/** `*` is any text, and a leading `!` denies what the others allow. An absent list sets no limit; an empty one allows nothing. */
const Patterns = z.array(z.string()).optional();

/**
 * What confines an app: a team, an AppProject, a Flux service account. An app may be under several, and each must
 * allow what it does. An app under none is trusted as the workers are.
 *
 * A stage asks `limitsOf(context)` in `src/stages/limits.ts`, and never reads `spec.limits`, which has no team in it
 * and may be old. Then, for example:
 *
 *     enforce(limitsOf(context), "sources", `The remote base ${url}`, (pattern) => matchesPattern(pattern, url));
 */
export const Limits = z.object({
  /** As a message names it: `the team shop`. */
  name: z.string(),
  clusters: Patterns,
  namespaces: Patterns,
  /** Of addresses as they are written, before any mirror. */
  sources: Patterns,
  /** Each is `Kind`, `Kind.group`, `group/Kind` or `group/Kind/name`. */
  clusterKinds: Patterns,
  namespacedKinds: Patterns,
  /** Names under the config's `sopsKeys`. */
  sopsKeys: Patterns,
  /** False refuses every remote base of a kustomization, as Flux's `--no-remote-bases` does. */
  remoteBases: z.boolean().optional(),
  /** Impersonated. Without a namespace, it is in the app's. */
  serviceAccount: z.object({ name: z.string(), namespace: z.string().optional() }).optional(),
  /** Secrets, as `namespace/name`, that the app may log in to its sources with, although it cannot read them. */
  logins: z.array(z.string()).optional(),
});
export type Limits = z.infer<typeof Limits>;

export type LimitKey =
  "clusters" | "namespaces" | "sources" | "clusterKinds" | "namespacedKinds" | "sopsKeys";

/** An app has reached beyond its limits. It is never taken for an absence, whatever is `optional`. */
export class LimitError extends PermanentError {
  override name = "LimitError";
}

type Matches = (pattern: string) => boolean;

export function allows(patterns: readonly string[] | undefined, matches: Matches): boolean {
  if (!patterns) return true;
  const isDenied = patterns.some((pattern) => pattern.startsWith("!") && matches(pattern.slice(1)));
  return !isDenied && patterns.some((pattern) => !pattern.startsWith("!") && matches(pattern));
}

/** A sentence that names `subject` and the first limit that does not allow it, if there is one. */
export function refusal(
  limits: readonly Limits[],
  key: LimitKey,
  subject: string,
  matches: Matches,
): string | undefined {
  const limit = limits.find((one) => !allows(one[key], matches));
  return limit && `${subject} is outside the ${key} of ${limit.name} (${limit[key]?.join(", ") || "none"}).`;
}

export function enforce(limits: readonly Limits[], key: LimitKey, subject: string, matches: Matches): void {
  const reason = refusal(limits, key, subject, matches);
  if (reason) throw new LimitError(reason);
}

export function named(text: string): Matches {
  return (pattern) => matchesPattern(pattern, text);
}

/** Why the app may neither read nor write this object, if it may not. */
export function refusalOfObject(limits: readonly Limits[], identity: Identity): string | undefined {
  const { group, kind, namespace, name } = identity;
  const subject = describeIdentity(identity);
  const isOfKind: Matches = (pattern) => matchesKind(pattern, identity);
  if (namespace) {
    return (
      refusal(limits, "namespaces", subject, named(namespace)) ??
      refusal(limits, "namespacedKinds", subject, isOfKind)
    );
  }
  const isNamespace = group === "" && kind === "Namespace";
  return (
    (isNamespace ? refusal(limits, "namespaces", subject, named(name)) : undefined) ??
    refusal(limits, "clusterKinds", subject, isOfKind)
  );
}

function matchesKind(pattern: string, { group, kind, name }: Identity): boolean {
  const [first = "", second, third = "*"] = pattern.split("/");
  if (second === undefined) return matchesPattern(first, kind) || matchesPattern(first, `${kind}.${group}`);
  return matchesPattern(first, group) && matchesPattern(second, kind) && matchesPattern(third, name);
}
