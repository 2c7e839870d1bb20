import { z } from "zod";
import { PermanentError } from "./errors.ts";
import { describeIdentity, type Identity } from "./identity.ts";
import { matchesPattern } from "./pattern.ts";

/** `*` is any text, and a leading `!` denies what the others allow. An absent list sets no limit; an empty one allows nothing. */
const Patterns = z.array(z.string()).optional();

/** Without a namespace, it is in the app's. */
export const ServiceAccount = z.object({ name: z.string(), namespace: z.string().optional() });
export type ServiceAccount = z.infer<typeof ServiceAccount>;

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
  /** Impersonated. */
  serviceAccount: ServiceAccount.optional(),
  /** The namespaces in which it may define Flux's or Argo CD's resources, and their settings. */
  definesIn: Patterns,
  /** Secrets, as `namespace/name`, that the app may log in to its sources or verify them with, although it cannot read them. */
  logins: z.array(z.string()).optional(),
});
export type Limits = z.infer<typeof Limits>;

export type LimitKey =
  "clusters" | "namespaces" | "sources" | "clusterKinds" | "namespacedKinds" | "sopsKeys" | "definesIn";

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

export function isOpen(patterns: readonly string[] | undefined): boolean {
  return !patterns || (patterns.includes("*") && !patterns.some((pattern) => pattern.startsWith("!")));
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

/** With these addresses allowed too, unless it sets no limit to them. */
export function withSources(limits: Limits, addresses: readonly string[]): Limits {
  return limits.sources ? { ...limits, sources: [...new Set([...limits.sources, ...addresses])] } : limits;
}

export function named(text: string): Matches {
  return (pattern) => matchesPattern(pattern, text);
}

export function enforceCluster(
  limits: readonly Limits[],
  { cluster, remote }: { cluster: string; remote?: { kymaName: string } | undefined },
): void {
  const [first] = limits;
  if (first && remote)
    throw new LimitError(
      `The Kyma cluster ${remote.kymaName} is in no config, and so outside the clusters of ${first.name}.`,
    );
  enforce(limits, "clusters", `The cluster ${cluster}`, named(cluster));
}

/** Why the app may not have this object, if it may not. */
export function refusalOfObject(limits: readonly Limits[], identity: Identity): string | undefined {
  const isNamespace = identity.group === "" && identity.kind === "Namespace";
  const namespace = isNamespace ? identity.name : identity.namespace;
  const misplaced = namespace && refusal(limits, "namespaces", describeIdentity(identity), named(namespace));
  return misplaced || refusalOfKind(limits, identity);
}

export function refusalOfKind(limits: readonly Limits[], identity: Identity): string | undefined {
  const key = identity.namespace ? "namespacedKinds" : "clusterKinds";
  return refusal(limits, key, describeIdentity(identity), (pattern) => matchesKind(pattern, identity));
}

/** The account to impersonate for an app in namespace `home`. A request can have only one, so two are refused. */
export function accountOf(limits: readonly Limits[], home: string | undefined): ServiceAccount | undefined {
  const [first, ...others] = limits.flatMap(({ name: by, serviceAccount: account }) =>
    account ? [{ by, name: account.name, namespace: account.namespace ?? home }] : [],
  );
  if (!first) return undefined;
  const { by, ...account } = first;
  const rival = others.find(
    ({ name, namespace }) => name !== account.name || namespace !== account.namespace,
  );
  if (!rival) return account;
  throw new LimitError(
    `The app is to run as the service account ${account.name} for ${by}, and as ${rival.name} for ${rival.by}. Name the same one in both.`,
  );
}

function matchesKind(pattern: string, { group, kind, name }: Identity): boolean {
  const [first = "", second, third = "*"] = pattern.split("/");
  if (second === undefined) return matchesPattern(first, kind) || matchesPattern(first, `${kind}.${group}`);
  return matchesPattern(first, group) && matchesPattern(second, kind) && matchesPattern(third, name);
}
