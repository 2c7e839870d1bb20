import { ApiUnavailableError, unlessUnavailable } from "../../../kube/errors.ts";
import type { JsonMap } from "../../../model/json.ts";
import type { KubeObject } from "../../../model/object.ts";
import type { ApplyRun } from "../apply-run.ts";

// An app may bring an APIService, its server and objects of its kinds. A deploy must be able to mend that server.

/** The metadata of the app's live objects. It leaves out those whose APIService is the app's own, and down. */
export async function readAppObjects({
  cluster,
  context,
  objects,
  signal,
}: ApplyRun): Promise<Map<string, JsonMap>> {
  const options = { metadataOnly: true, signal };
  try {
    return await cluster.readMany(objects, options);
  } catch (error) {
    // What cannot be read has not drifted.
    if (!isOwnApiDown(error, objects) || context.deploy.kind.purpose === "drift") throw error;
  }
  const own = new Set(apiServicesIn(objects));
  const isBehindOwn = ({ apiVersion }: KubeObject): boolean =>
    own.has(apiVersion.split("/").reverse().join("."));
  const [others, behind] = await Promise.all([
    cluster.readMany(
      objects.filter((object) => !isBehindOwn(object)),
      options,
    ),
    cluster.readMany(objects.filter(isBehindOwn), options).catch(unlessUnavailable),
  ]);
  return new Map([...others, ...(behind ?? [])]);
}

export function isOwnApiDown(error: unknown, objects: readonly KubeObject[]): boolean {
  return error instanceof ApiUnavailableError && apiServicesIn(objects).includes(error.apiService);
}

function apiServicesIn(objects: readonly KubeObject[]): string[] {
  return objects.flatMap(({ identity: { group, kind, name } }) =>
    group === "apiregistration.k8s.io" && kind === "APIService" ? name : [],
  );
}
