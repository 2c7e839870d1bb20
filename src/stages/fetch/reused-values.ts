import { chartSecretRef } from "../../inventory/chart-secret.ts";
import { inventoryLane } from "../../inventory/format.ts";
import { type ReleaseName, readReleaseValues } from "../../kube/helm-release.ts";
import { PermanentError } from "../../model/errors.ts";
import { describeIdentity } from "../../model/identity.ts";
import { type JsonMap, mapAt } from "../../model/json.ts";
import type { DeployOptions } from "../../model/options.ts";
import { findChartSecret } from "../find-inventory.ts";
import type { FetchedInstall } from "../outputs.ts";
import type { StageContext } from "../stage.ts";

export function checkReuse({ reuseValues, resetValues, offline }: DeployOptions, hasCharts: boolean): void {
  if (!reuseValues) return;
  if (resetValues)
    throw new PermanentError("--reuse-values and --reset-values say the opposite. Give only one.");
  if (offline) throw new PermanentError("--reuse-values needs a cluster. Leave out --offline.");
  if (!hasCharts) throw new PermanentError("--reuse-values is for Helm charts, and this app has none.");
}

/** Values that were reused once are kept, so that neither a push nor the end of Helm's records takes them away. */
export async function reusedValues(
  install: FetchedInstall,
  release: ReleaseName,
  appNamespace: string,
  context: StageContext,
): Promise<JsonMap | undefined> {
  const { reuseValues, resetValues } = context.deploy.options;
  if (resetValues) return undefined;
  const isKept = install.recorded?.reusesValues === true;
  const kept = isKept && mapAt((await findChartSecret(context, appNamespace))?.values, [install.name]);
  if (kept) return kept;
  const released = reuseValues
    ? await readReleaseValues(await context.cluster(), release, context.signal)
    : undefined;
  if (released) return released;
  if (isKept) {
    const { identity } = chartSecretRef({ ...inventoryLane(context.spec), namespace: appNamespace });
    throw new PermanentError(
      `The values that ${install.name} reuses are missing from ${describeIdentity(identity)}. Restore it, or give all the values and deploy with --reset-values.`,
    );
  }
  if (reuseValues)
    context.warn(`There is no Helm release ${release.namespace}/${release.name}, so no values are reused.`);
  return undefined;
}
