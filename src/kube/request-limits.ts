import { describeIdentity, type Identity } from "../model/identity.ts";
import { isOpen, type Limits, named, refusal, refusalOfKind } from "../model/team.ts";

/** In place of a name or a namespace, for a list. */
export const every = "*";

/**
 * Why a request may not be sent, if it may not. It is wider than the check on an app's objects: Towline also reads
 * pods and events for the app, keeps its inventory, and creates its namespaces.
 */
export function refusalOfRequest(limits: readonly Limits[], identity: Identity): string | undefined {
  if (limits.length === 0) return undefined;
  const { group, kind, name } = identity;
  const isNamespace = group === "" && kind === "Namespace";
  const namespace = isNamespace ? name : identity.namespace;
  if (!namespace) return refusalOfKind(limits, identity);
  if (namespace !== every) return refusal(limits, "namespaces", describeIdentity(identity), named(namespace));
  const narrowing = limits.filter(({ namespaces }) => !isOpen(namespaces));
  return refusal(narrowing, "namespaces", `A list of every ${kind}`, () => false);
}
