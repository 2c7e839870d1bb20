import { metadataOfPreview, requestOf } from "../inventory/preview-namespaces.ts";
import type { Cluster } from "../kube/cluster.ts";
import { isConflict } from "../kube/errors.ts";
import { type ObjectRef, objectRef } from "../kube/wire.ts";
import { Busy } from "../model/errors.ts";
import { type JsonMap, mapsAt, stringAt } from "../model/json.ts";
import type { PreviewSpec } from "../model/spec/preview.ts";
import type { AppSpec } from "../model/spec/spec.ts";
import { accountOf } from "../model/team.ts";
import { PreviewError } from "./author-note.ts";
import { limitsOf } from "./limits.ts";
import type { StageContext } from "./stage.ts";

// A preview's namespace is read, made and deleted with Towline's own rights: a team's account has none before it exists.

const podSecurity = "pod-security.kubernetes.io/enforce";
const rbac = "rbac.authorization.k8s.io";

/** For the API server to learn of a new binding. */
const bindingLagMs = 500;

export function namespaceOfPreview({ namespace = "" }: Pick<AppSpec, "namespace">): ObjectRef {
  return objectRef("v1", "Namespace", "", namespace);
}

export function isCreatedFor({ app, preview }: AppSpec, namespace: JsonMap): boolean {
  return !!preview && requestOf(namespace, { app, repository: preview.repository }) === preview.number;
}

/** Comes before each stage, so that a preview neither reads nor writes in a namespace that is not its own. */
export async function enterPreviewNamespace(context: StageContext, isFirstStage: boolean): Promise<void> {
  const { spec, deploy, signal } = context;
  if (!spec.preview || deploy.options.offline || deploy.kind.purpose === "removal") return;
  const cluster = (await context.cluster()).unconfined();
  const found = await cluster.get(namespaceOfPreview(spec), { metadataOnly: true, signal });
  if (found && !isCreatedFor(spec, found)) {
    throw new PreviewError(
      `The namespace ${spec.namespace} exists, and was not created for this preview. Give previews a namespace of their own.`,
    );
  }
  if (!deploy.kind.writes) return;
  if (!found) await create(cluster, spec.preview, context);
  if (!found || isFirstStage) await bindAccount(cluster, context);
}

async function create(cluster: Cluster, preview: PreviewSpec, context: StageContext): Promise<void> {
  const { spec, signal } = context;
  const { likeNamespace: namespace, repository, number } = preview;
  const like =
    namespace && (await cluster.get(namespaceOfPreview({ namespace }), { metadataOnly: true, signal }));
  // A privileged pod could take over its node, and so leave the namespace.
  const isRestricted = like && stringAt(like, ["metadata", "labels", podSecurity]) === "restricted";
  const { labels, annotations } = metadataOfPreview({ app: spec.app, repository }, number);
  labels[podSecurity] = isRestricted ? "restricted" : "baseline";
  const body = {
    apiVersion: "v1",
    kind: "Namespace",
    metadata: { name: spec.namespace ?? "", labels, annotations },
  };
  if (!(await createIfAbsent(cluster, body, context))) throw new Busy(`the namespace ${spec.namespace}`);
  context.log.info(`Created namespace ${spec.namespace}`);
}

/** The app's account gets the ClusterRoles here that it has in the namespace of the target which the preview is like. */
async function bindAccount(cluster: Cluster, context: StageContext): Promise<void> {
  const { spec, signal } = context;
  const [namespace, like] = [spec.namespace, spec.preview?.likeNamespace];
  const account = accountOf(limitsOf(context), namespace);
  if (!namespace || !like || account?.namespace !== namespace) return;
  const type = { apiVersion: `${rbac}/v1`, kind: "RoleBinding" };
  const isAccount = ({ kind, name, namespace: home = like }: JsonMap): boolean =>
    kind === "ServiceAccount" && name === account.name && home === like;
  const roles = (await cluster.list({ ...type, namespace: like }, { signal }))
    .filter((binding) => mapsAt(binding, ["subjects"]).some(isAccount))
    .filter((binding) => stringAt(binding, ["roleRef", "kind"]) === "ClusterRole")
    .flatMap((binding) => stringAt(binding, ["roleRef", "name"]) ?? []);
  const created = roles.map((role) => {
    const body = {
      ...type,
      metadata: { name: `towline.${role}`, namespace },
      roleRef: { apiGroup: rbac, kind: "ClusterRole", name: role },
      subjects: [{ kind: "ServiceAccount", name: account.name, namespace }],
    };
    return createIfAbsent(cluster, body, context);
  });
  if ((await Promise.all(created)).includes(true))
    throw new Busy(`the account ${account.name} to get its rights`, bindingLagMs);
}

async function createIfAbsent(cluster: Cluster, body: JsonMap, context: StageContext): Promise<boolean> {
  await context.checkClaim();
  try {
    await cluster.create(body, {
      manager: "towline",
      signal: context.signal,
      mayWrite: context.refreshClaim,
    });
    return true;
  } catch (error) {
    if (isConflict(error)) return false;
    throw error;
  }
}
