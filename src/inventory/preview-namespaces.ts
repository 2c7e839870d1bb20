import { z } from "zod";
import { repositoryKey } from "../formats/repository-key.ts";
import type { Cluster } from "../kube/cluster.ts";
import { type JsonMap, stringAt } from "../model/json.ts";
import { mayBePreview, previewTarget } from "../model/spec/preview.ts";

// A preview's namespace gets its labels as it is created, and at no other time. So they show who created it.

const appLabel = "towline.dev/preview-of";
const targetLabel = "towline.dev/preview";
const repositoryAnnotation = "towline.dev/repository";

/** One app's previews of one repository's requests. */
interface Previews {
  app: string;
  repository: string;
}

export const PreviewNamespace = z.object({ name: z.string(), number: z.number() });
export type PreviewNamespace = z.infer<typeof PreviewNamespace>;

export function metadataOfPreview(
  { app, repository }: Previews,
  number: number,
): Record<"labels" | "annotations", Record<string, string>> {
  return {
    labels: { [appLabel]: app, [targetLabel]: previewTarget(number) },
    annotations: { [repositoryAnnotation]: repositoryKey(repository) ?? "" },
  };
}

/** The number of the request that a namespace was created for. Nothing unless it is one of these previews'. */
export function requestOf(namespace: JsonMap, { app, repository }: Previews): number | undefined {
  const target = stringAt(namespace, ["metadata", "labels", targetLabel]) ?? "";
  const isOwn =
    stringAt(namespace, ["metadata", "labels", appLabel]) === app &&
    stringAt(namespace, ["metadata", "annotations", repositoryAnnotation]) === repositoryKey(repository);
  return isOwn && mayBePreview(target) ? Number(target.replace(/\D+/, "")) : undefined;
}

/** Without those that are being deleted. */
export async function listPreviewNamespaces(
  cluster: Cluster,
  previews: Previews,
  signal: AbortSignal,
): Promise<PreviewNamespace[]> {
  const options = { labelSelector: `${appLabel}=${previews.app}`, metadataOnly: true, signal };
  return (await cluster.list({ apiVersion: "v1", kind: "Namespace" }, options)).flatMap((namespace) => {
    const [name = "", deletedAt] = ["name", "deletionTimestamp"].map((key) =>
      stringAt(namespace, ["metadata", key]),
    );
    const number = requestOf(namespace, previews);
    return number === undefined || deletedAt ? [] : [{ name, number }];
  });
}
