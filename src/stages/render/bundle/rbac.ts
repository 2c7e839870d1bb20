import type { Csv, Permission } from "../../../formats/olm/csv.ts";
import type { JsonMap } from "../../../model/json.ts";
import type { Placement } from "./install-mode.ts";
import { hashed } from "./names.ts";
import { omitEmpty } from "./omit-empty.ts";

const apiGroup = "rbac.authorization.k8s.io";
const apiVersion = `${apiGroup}/v1`;

/** An operator that was written for one namespace does not ask for this, and needs it to watch them all. */
const findNamespaces: Permission["rules"][number] = {
  verbs: ["get", "list", "watch"],
  apiGroups: [""],
  resources: ["namespaces"],
  resourceNames: [],
  nonResourceURLs: [],
};

export function serviceAccounts(
  { permissions, clusterPermissions }: Csv,
  { namespace }: Placement,
): JsonMap[] {
  return [...new Set([...permissions, ...clusterPermissions].map(accountOf))]
    .filter((name) => name !== "default")
    .map((name) => ({ apiVersion: "v1", kind: "ServiceAccount", metadata: { name, namespace } }));
}

/** `permissions` hold in each watched namespace, and in the whole cluster when all are watched. */
export function roles(csv: Csv, { namespace, watched }: Placement): JsonMap[] {
  const grant = (permission: Permission, within?: string): JsonMap[] => {
    const account = accountOf(permission);
    const rules = permission.rules.map(omitEmpty);
    const name = hashed(`${csv.name}-${account}`, {
      serviceAccountName: permission.serviceAccountName,
      rules,
    });
    const kind = within ? "Role" : "ClusterRole";
    const metadata = omitEmpty({ name, namespace: within });
    return [
      { apiVersion, kind, metadata, ...omitEmpty({ rules }) },
      binding(metadata, { kind, name }, { name: account, namespace }),
    ];
  };
  const promoted = csv.permissions.map((permission) => ({
    ...permission,
    rules: [...permission.rules, findNamespaces],
  }));
  return [
    ...watched.flatMap((within) => csv.permissions.flatMap((permission) => grant(permission, within))),
    ...[...csv.clusterPermissions, ...(watched.length === 0 ? promoted : [])].flatMap((permission) =>
      grant(permission),
    ),
  ];
}

export function binding(
  metadata: JsonMap,
  role: { kind: "Role" | "ClusterRole"; name: string },
  account: { name: string; namespace: string },
): JsonMap {
  return {
    apiVersion,
    kind: `${role.kind}Binding`,
    metadata,
    roleRef: { apiGroup, ...role },
    subjects: [{ kind: "ServiceAccount", ...account }],
  };
}

function accountOf({ serviceAccountName }: Permission): string {
  return serviceAccountName || "default";
}
