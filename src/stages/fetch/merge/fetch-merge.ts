import { isDeepStrictEqual } from "node:util";
import { withoutUserInfo } from "../../../formats/git-url.ts";
import type { Comparison } from "../../../model/comparison.ts";
import { PermanentError } from "../../../model/errors.ts";
import type { Snapshots } from "../../../model/snapshots.ts";
import { type InstallSpec, needsSource } from "../../../model/spec/install.ts";
import { plainSources } from "../../../model/spec/plain-sources.ts";
import type { PlainSource } from "../../../model/spec/source.ts";
import type { FetchedMerge } from "../../merge-outputs.ts";
import type { Fetched } from "../../outputs.ts";
import type { Services, StageContext } from "../../stage.ts";
import { fetchStage } from "../fetch.ts";
import type { FetchContext } from "../fetch-run.ts";
import { MergeConflict } from "../git/merge.ts";
import { namedPart } from "./remotes.ts";
import { MergeSide } from "./side.ts";
import { addStandIns } from "./stand-ins.ts";

/** The fetch stage of a merge diff: the base and the merge result, with none of the values that a deploy reads. */
export function mergeFetcher(
  services: Services,
): (snapshots: Snapshots, context: StageContext) => Promise<FetchedMerge> {
  // With a cache of packs of its own, since one from a deploy would hide which addresses it needed.
  const stage = fetchStage(services);

  return async (snapshots, context) => {
    const { spec, log } = context;
    const { merge, sources = [] } = spec.pullRequests ?? {};
    if (!merge) throw new PermanentError("A merge diff is only for a pull request, and this names none.");
    const ofBase = new MergeSide(merge, sources, log);
    const ofMerge = new MergeSide(merge, sources, log, ofBase);
    const partsOf = (install: InstallSpec): PlainSource[] => {
      const source = needsSource(install) ? (install.source ?? spec.source) : undefined;
      return source ? plainSources(source).map((part) => part.source) : [];
    };
    const installs = spec.installs.filter((install) => partsOf(install).some((part) => ofBase.moves(part)));
    const others = installs.flatMap(partsOf).filter((part) => part.kind !== "git" || !ofBase.isOwn(part.url));
    const fetchSide = async (side: MergeSide): Promise<Fetched | PermanentError> => {
      for (const named of others.flatMap((part) => namedPart(part) ?? [])) side.admit(named);
      const confined: FetchContext = { ...context, spec: { ...spec, installs }, side };
      try {
        const result = await stage(snapshots, confined, undefined);
        if (result.kind !== "done") throw new Error("A fetch does not wait.");
        // Render would mask it with the lane's secrets.
        return { ...result.output, subject: undefined };
      } catch (error) {
        if (!(error instanceof PermanentError)) throw error;
        log.info(`${side === ofBase ? "The base" : "The merge result"}: ${error.message}`);
        return error;
      }
    };

    const base = await fetchSide(ofBase);
    const merged = await fetchSide(ofMerge);
    const settled = settle(base, merged, ofMerge, context);
    if (settled) return { settled };
    if (merged instanceof PermanentError) throw merged;
    const fetched = base instanceof PermanentError ? undefined : base;
    // Whatever shows its revision would otherwise differ in every request.
    for (const [at, install] of merged.installs.entries())
      install.revision = fetched?.installs[at]?.revision ?? install.revision;
    const hasStandIns = await addStandIns(fetched ? [fetched, merged] : [merged], services.blobs, context);
    // The base would be rendered with what the request may not read.
    const comparable = ofBase.unlisted.size === 0 ? fetched : undefined;
    return { base: comparable, merged, hasStandIns, isPartial: installs.length < spec.installs.length };
  };
}

/** The answer, if it needs no render. Throws for a fault that the base has too, whose words are not for the author. */
function settle(
  base: Fetched | PermanentError,
  merged: Fetched | PermanentError,
  { unlisted }: MergeSide,
  { spec }: StageContext,
): Comparison | undefined {
  if (merged instanceof MergeConflict) return { outcome: "conflict", files: merged.files };
  if (base instanceof PermanentError) {
    if (merged instanceof PermanentError) throw base;
  } else if (!(merged instanceof PermanentError) && isDeepStrictEqual(contentOf(base), contentOf(merged))) {
    return { outcome: "unchanged" };
  }
  const [refusal] = unlisted.values();
  if (spec.secrets?.length) {
    const message =
      "Its definition holds values from Secrets, which a pull request must not be rendered with.";
    return { outcome: "uncompared", message };
  }
  if (refusal) return { outcome: "uncompared", message: refusal };
  return merged instanceof PermanentError
    ? { outcome: "failed", message: withoutUserInfo(merged.message) }
    : undefined;
}

function contentOf({ installs }: Fetched): unknown {
  return installs.map(({ recipe, files, path, postRender }) => [recipe, files, path, postRender]);
}
