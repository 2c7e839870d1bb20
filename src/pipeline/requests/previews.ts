import type { DeployRequest } from "../../api/client.ts";
import { UsageError } from "../../model/errors.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import { laneName } from "../lanes/lane.ts";

/** A preview runs its request's commit and nothing else. */
export function checkFitsPreview({ ref, promote, move }: DeployRequest, spec: AppSpec): void {
  const [option] = Object.entries({ ref, promote, move }).find(([, value]) => value) ?? [];
  if (spec.preview && option)
    throw new UsageError(
      `${laneName(spec)} is a preview, which follows its pull request, and takes no ${option}.`,
    );
}

/** What a preview runs has not been merged. */
export function checkIsPromotable(spec: AppSpec): void {
  if (spec.preview)
    throw new UsageError(`${laneName(spec)} is a preview, which cannot be promoted. Merge its pull request.`);
}

/** The specs that a request chooses from. A command knows no preview, and sends a spec without installs for its lane. */
export function withPreviews(
  { specs: sent }: DeployRequest,
  listed: readonly AppSpec[],
  previews: readonly AppSpec[],
): AppSpec[] {
  const previewOf = (spec: AppSpec): AppSpec | undefined =>
    spec.installs.length === 0 ? previews.find(({ target }) => target === spec.target) : undefined;
  return sent?.map((spec) => previewOf(spec) ?? spec) ?? [...listed, ...previews];
}
