import { chartRecord } from "../../inventory/charts.ts";
import { findRelease } from "../../kube/helm-release.ts";
import { PermanentError } from "../../model/errors.ts";
import { isHelm } from "../../model/spec/helm.ts";
import { keyPaths } from "../../model/values.ts";
import { findInventory } from "../find-inventory.ts";
import type { Fetched, FetchedInstall, HelmRelease } from "../outputs.ts";
import type { StageContext } from "../stage.ts";
import { checkReuse, reusedValues } from "./reused-values.ts";
import type { ValuesReader } from "./values-from.ts";

const releaseName = /^(?=.{1,53}$)[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?$/;

/** Adds what a chart's render has to know of the cluster's past: what is installed, by Towline or by Helm. */
export async function addInstalled(
  fetched: Fetched,
  reader: ValuesReader,
  context: StageContext,
): Promise<void> {
  const { deploy, signal } = context;
  const charts = fetched.installs.flatMap((install) =>
    isHelm(install.recipe)
      ? [{ install, recipe: install.recipe, name: checkedName(install.recipe.release ?? install.name) }]
      : [],
  );
  const releasable = charts.filter(({ recipe }) => !recipe.templateOnly);
  checkReuse(deploy.options, releasable.length > 0);
  if (deploy.options.offline || !(charts.length > 0 || fetched.installs.some(inflatesCharts))) return;

  const cluster = await context.cluster();
  const inventory = await findInventory(context, fetched.namespace);
  fetched.firstDeploy = inventory?.firstDeploy ?? deploy.id;
  if (inventory?.release && inventory.release.deploy !== deploy.applied) fetched.isReleasedElsewhere = true;
  const releases: HelmRelease[] = [];
  for (const { install, recipe, name } of releasable) {
    const release = { name, namespace: install.namespace, storageNamespace: recipe.storageNamespace };
    install.recorded = chartRecord(inventory, install.name);
    install.valuesReused = await reusedValues(install, release, fetched.namespace, context);
    if (install.valuesReused) reader.mask(install.valuesReused);
    install.installed = Object.hasOwn(inventory?.installs ?? {}, install.name);
    if (install.installed) continue;
    const released = await findRelease(cluster, release, signal);
    if (released === "forbidden") {
      context.warn(
        `Whether Helm has installed ${name} cannot be told without the right to list Secrets in namespace ${recipe.storageNamespace ?? install.namespace}, so this is taken for its first install.`,
      );
    }
    if (!released || released === "forbidden") continue;
    const { objects, values, last } = released;
    install.installed = true;
    install.releasedAs = last;
    if (!install.valuesReused) install.releasedKeys = keyPaths(values);
    releases.push({ install: install.name, release: `${install.namespace}/${name}`, objects });
  }
  if (releases.length > 0) fetched.releases = releases;
}

function inflatesCharts({ recipe }: FetchedInstall): boolean {
  return recipe.kind === "kustomize" && recipe.charts === true;
}

function checkedName(name: string): string {
  if (releaseName.test(name)) return name;
  throw new PermanentError(
    `${JSON.stringify(name)} cannot name a Helm release. Give the install a name of up to 53 lower-case letters, digits, "-" and ".".`,
  );
}
