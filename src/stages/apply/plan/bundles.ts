import { describeEdges, follows } from "../../../formats/olm/upgrade.ts";
import { predecessorsOf } from "../../../inventory/bundles.ts";
import type { Inventory } from "../../../inventory/format.ts";
import { type BundleFacts, describeApi, type GroupVersionKind } from "../../../model/bundle.ts";
import { PermanentError } from "../../../model/errors.ts";
import type { ApplyRun } from "../apply-run.ts";

const certificate: GroupVersionKind = { group: "cert-manager.io", version: "v1", kind: "Certificate" };

/** Stops a deploy, before any write, whose OLM bundles do not fit the cluster. A preview only warns. */
export async function checkBundles(run: ApplyRun, inventory: Inventory, preview: boolean): Promise<void> {
  const { cluster, context, input, objects, signal } = run;
  const bundles = input?.bundles ?? [];
  if (bundles.length === 0) return;
  const apis = [
    ...(await cluster.facts(signal)).kinds,
    ...objects.flatMap(({ defines }) => defines ?? []),
    ...bundles.flatMap(({ provides }) => provides),
  ];
  const available = new Set(apis.map(describeApi));
  // It throws for an API that is missing only because its APIService is down.
  const lacking = bundles
    .flatMap(({ requires }) => requires)
    .filter((api) => !available.has(describeApi(api)));
  await Promise.all(
    lacking.map(({ group, version, kind }) => cluster.resource(`${group}/${version}`, kind, signal)),
  );
  const reasons = bundles.flatMap((bundle) => [
    ...missingApis(bundle, available, context.spec.cluster),
    ...(context.deploy.options.skipUpgradeCheck ? [] : missingEdge(bundle, bundles, inventory)),
  ]);
  if (reasons.length > 0 && !preview) throw new PermanentError(reasons.join("\n"));
  for (const warning of [...reasons, ...bundles.flatMap(unchecked)]) context.warn(warning);
}

function* missingApis(
  bundle: BundleFacts,
  available: ReadonlySet<string>,
  cluster: string,
): Generator<string> {
  const missing = [...new Set(bundle.requires.map(describeApi))].filter((api) => !available.has(api));
  if (missing.length > 0) {
    yield `${bundle.name} requires ${missing.join(", ")}, which cluster ${cluster} does not serve. Deploy what provides that first.`;
  }
  if (bundle.needsCertificates && !available.has(describeApi(certificate))) {
    yield `${bundle.name} has webhooks or API services, whose certificates come from cert-manager, and cluster ${cluster} does not serve cert-manager.io/v1. Install cert-manager first.`;
  }
}

function missingEdge(bundle: BundleFacts, all: readonly BundleFacts[], inventory: Inventory): string[] {
  const predecessors = predecessorsOf(bundle, all, inventory);
  const [installed] = predecessors;
  if (!installed || predecessors.some((predecessor) => follows(bundle, predecessor))) return [];
  return [
    `${bundle.name} does not follow the installed ${installed.name}: it ${describeEdges(bundle)}. Deploy the releases between them first, or pass --skip-upgrade-check.`,
  ];
}

function unchecked({ name, uncheckedDependencies: types }: BundleFacts): string[] {
  if (types.length === 0) return [];
  return [
    `${name} has ${types.join(" and ")} dependencies, which Towline does not check. "towline bundle inspect" lists them.`,
  ];
}
