import { listReleaseRecords } from "../../../kube/helm-release.ts";
import { PermanentError } from "../../../model/errors.ts";
import type { RunState } from "../run-state.ts";

/** For a deploy that has succeeded: until then `helm rollback` is a way back. A refusal does not undo that success. */
export async function removeHelmRecords({ cluster, context, input, signal }: RunState): Promise<void> {
  if (!context.deploy.options.removeHelmRecords) return;
  if (!input?.charts) context.warn("The app has no chart, so there are no records of Helm's to remove.");
  for (const { release } of input?.charts ?? []) {
    const name = `${release.namespace}/${release.name}`;
    try {
      const records = await listReleaseRecords(cluster, release, signal);
      for (const record of records) await cluster.delete(record, { signal, mayWrite: context.refreshClaim });
      context.log.info(
        records.length > 0 ? `Removed Helm's records of ${name}` : `Helm has no records of ${name}`,
      );
    } catch (error) {
      if (!(error instanceof PermanentError)) throw error;
      context.warn(
        `Helm's records of ${name} stay, so "helm uninstall" would still delete the app. ${error.message}`,
      );
    }
  }
}
