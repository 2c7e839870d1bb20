import { isDeepStrictEqual } from "node:util";
import { standIn } from "../../../formats/stand-ins.ts";
import type { ComparedObject, Comparison } from "../../../model/comparison.ts";
import { describeIdentity } from "../../../model/identity.ts";
import { SecretMask } from "../../../model/secret-mask.ts";
import { verificationsOf } from "../../../model/spec/plain-sources.ts";
import type { AppSpec } from "../../../model/spec/spec.ts";
import type { Blobs } from "../../../store/blobs.ts";
import { BodyReader } from "../../../store/packs.ts";
import type { RenderedMerge, Side } from "../../merge-outputs.ts";
import { secretValues } from "../../secret-values.ts";
import type { StageContext } from "../../stage.ts";
import { DiffAllowance, mostDiffs } from "../diff/allowance.ts";
import { inParallel } from "../in-parallel.ts";
import { isSecret } from "../object-kinds.ts";
import { DryRuns } from "./dry-runs.ts";
import { differingPairs, type Pair, steadyReader } from "./pairs.ts";

/**
 * The apply stage of a merge diff. It compares two renders, and never a render with the cluster. So no live object is
 * shown, and neither drift nor what the base has yet to deploy is blamed on the request.
 */
export async function compareMerge(
  input: RenderedMerge,
  blobs: Blobs,
  context: StageContext,
): Promise<Comparison> {
  if ("settled" in input) return input.settled;
  const { base, merged, hasStandIns, isPartial } = input;
  const { spec } = context;
  const bodies = new BodyReader(blobs);
  const mask = await maskOf(base ? [base, merged] : [merged], bodies);
  const pairs = differingPairs(base?.objects ?? [], merged.objects);
  const shown = base
    ? await describe(pairs, { base, merged, bodies, mask, spec })
    : new Map<Pair, ComparedObject>();
  if (base && shown.size === 0 && !hasStandIns) return { outcome: "unchanged" };

  const written = (base ? [...shown.keys()] : pairs).filter(({ after }) => after);
  const dryRuns = new DryRuns(
    { cluster: await context.cluster(), bodies, context },
    { base, merged, hasStandIns },
    written.map(({ object }) => object),
  );
  const verdicts = await Promise.all(
    inParallel(written.slice(0, mostDiffs), ({ object, before }) => dryRuns.judge(object, before)),
  );
  const refusals = verdicts.flatMap((verdict) =>
    typeof verdict === "object" ? mask.hide(verdict.refusal) : [],
  );
  const unchecked =
    written.length - refusals.length - verdicts.filter((verdict) => verdict === "passed").length;
  if (merged.objects.length === 0 && pairs.length > 0 && !isPartial && !spec.allowEmpty)
    refusals.push("The render is empty, and a deploy prunes everything only with --allow-empty.");

  const notes = [
    !base && "The base branch cannot be rendered, so there is nothing to compare with. The merge result can.",
    hasStandIns &&
      "Values from the cluster, the worker and SOPS are withheld from a pull request, so a deploy may differ.",
    base?.again && "Values that a chart makes up in each render are not compared.",
    unchecked > 0 && `The dry-run could not judge ${unchecked === 1 ? "1 object" : `${unchecked} objects`}.`,
    verificationsOf(spec).length > 0 &&
      "The request's signatures are not checked. Those of the merge will be.",
  ];
  return {
    outcome: "changed",
    objects: [...shown.values()],
    refusals,
    notes: notes.filter((note) => !!note).map(String),
  };
}

/** It knows only values that the repository or the definition has, so that it answers no guess at another. */
async function maskOf(sides: readonly Side[], bodies: BodyReader): Promise<SecretMask> {
  const secrets = sides.flatMap(({ objects }) => objects.filter(({ identity }) => isSecret(identity)));
  const values = (await Promise.all(secrets.map((secret) => bodies.read(secret)))).flatMap(secretValues);
  return new SecretMask(values.filter((value) => !value.startsWith(standIn)));
}

/** Leaves out the pairs that differ only in generated values. */
async function describe(
  pairs: readonly Pair[],
  {
    base,
    merged,
    bodies,
    mask,
    spec,
  }: { base: Side; merged: Side; bodies: BodyReader; mask: SecretMask; spec: AppSpec },
): Promise<Map<Pair, ComparedObject>> {
  const [readBase, readMerged] = [steadyReader(base, bodies), steadyReader(merged, bodies)];
  const allowance = new DiffAllowance();
  const described = new Map<Pair, ComparedObject>();
  for (const pair of pairs) {
    const [before, after] = [await readBase(pair.before), await readMerged(pair.after)];
    if (isDeepStrictEqual(before, after)) continue;
    const { identity, policy } = pair.object;
    const stays = !spec.prune || policy.keep || policy.unmanaged || policy.hook;
    described.set(pair, {
      action: after ? (before ? "updated" : "created") : stays ? "kept" : "pruned",
      name: describeIdentity(identity),
      isHook: policy.hook !== undefined,
      diff: mask.hide(allowance.diff(before, after)).replace(/^--- .*\n\+\+\+ .*\n/, ""),
    });
  }
  return described;
}
