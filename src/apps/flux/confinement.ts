import { objectName } from "../../config/schema/names.ts";
import { describeIdentity } from "../../model/identity.ts";
import type { Limits } from "../../model/team.ts";
import type { Draft } from "./draft.ts";
import type { Lockdown } from "./installation.ts";
import { type Account, namedAccount, unlessFluxItself } from "./resources/accounts.ts";
import { type Declared, Fault } from "./resources/declared.ts";

type Placed = Pick<Draft, "resource" | "parent" | "references" | "account">;

const accountPath = ["spec", "serviceAccountName"];

/** The account that an app runs as. Nothing if it has the rights of Flux itself, whose place Towline takes. */
export function accountFor(
  resource: Declared,
  parent: Draft | undefined,
  lockdown: Lockdown,
): Account | undefined {
  // The root that Flux makes for itself has all rights.
  const name = namedAccount(resource) ?? (resource.isImplicit ? undefined : lockdown.account?.name);
  // Flux would give all rights to one that names none. Here a tenant cannot gain any by nesting an app.
  return (
    (name && unlessFluxItself({ name, namespace: resource.namespace }, lockdown.home)) || parent?.account
  );
}

/** A limit of Flux's that the app breaks, or that Towline cannot enforce. It comes before any other fault, which would hide it. */
export function confinementOf(place: Placed, lockdown: Lockdown): Fault | undefined {
  const { resource, parent, references } = place;
  const fault = faultOfAccount(place, lockdown);
  if (fault) return fault;
  const crossing = lockdown.namespaces && references.find(({ by, name }) => by.namespace !== name.namespace);
  if (crossing)
    return crossing.by.fault(
      crossing.path,
      `it is in another namespace, which ${lockdown.namespaces} forbids. Name a source in its own.`,
      true,
    );
  if (lockdown.rootPatch && resource.isImplicit) return lockdown.rootPatch;
  const [limit] = withRivals([resource, ...references.flatMap((one) => one.resource ?? [])]).flatMap(
    (one) => one.limit() ?? [],
  );
  if (limit || !(parent?.outcome instanceof Fault && parent.outcome.bars)) return limit;
  return resource.fault(
    [],
    `it comes from ${describeIdentity(parent.resource)}, which has a limit that Towline cannot enforce.`,
    true,
  );
}

function faultOfAccount({ resource, parent, account }: Placed, lockdown: Lockdown): Fault | undefined {
  const named = namedAccount(resource);
  if (resource.rival && namedAccount(resource.rival) !== named)
    return resource.rival.fault(
      accountPath,
      `${resource.rendered.file} has another. Keep one of them.`,
      true,
    );
  if (account && !objectName("").safeParse(account.name).success) {
    return named === undefined
      ? resource.fault(
          [],
          `the default service account of ${lockdown.account?.by} cannot be read. Spell it out there.`,
          true,
        )
      : resource.fault(accountPath, "must be the name of a ServiceAccount.", true);
  }
  const above = parent?.account;
  if (!above || (resource.namespace === above.namespace && (named ?? above.name) === above.name))
    return undefined;
  return resource.fault(
    named === undefined ? [] : accountPath,
    `it comes from ${describeIdentity(parent.resource)}, which runs as ${above.namespace}/${above.name}, and so can run as no other account.`,
    true,
  );
}

export function limitsOfDraft(
  { account, references }: Placed,
  { drafts, lockdown }: { drafts: ReadonlyMap<string, Draft>; lockdown: Lockdown },
): Limits[] {
  if (!account && !lockdown.remoteBases) return [];
  // A tenant's own source could name any Secret of its namespace, and send it anywhere.
  const given = references.flatMap(({ resource: source }) =>
    source && !drafts.get(source.rendered.within.at(-1) ?? "")?.account ? [source] : [],
  );
  const logins = given.flatMap((source) =>
    [["secretRef"], ["certSecretRef"], ["verify", "secretRef"]].flatMap((path) => {
      const name = source.textAt("spec", ...path, "name");
      return name ? [`${source.namespace}/${name}`] : [];
    }),
  );
  return [
    ...(account
      ? [
          {
            name: `the service account ${account.namespace}/${account.name}`,
            ...{ serviceAccount: account, definesIn: [account.namespace], logins },
          },
        ]
      : []),
    ...(lockdown.remoteBases ? [{ name: lockdown.remoteBases, remoteBases: false }] : []),
  ];
}

function withRivals(resources: readonly Declared[]): Declared[] {
  return resources.flatMap((one) => (one.rival ? [one, one.rival] : [one]));
}
