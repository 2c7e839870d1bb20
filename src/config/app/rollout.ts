import { isDeepStrictEqual } from "node:util";
import { isHelm, isRemoteChart } from "../../model/spec/helm.ts";
import { type InstallSpec, needsSource } from "../../model/spec/install.ts";
import { plainSources } from "../../model/spec/plain-sources.ts";
import { type ApprovalSpec, type RolloutSpec, stepIndexOf } from "../../model/spec/rollout.ts";
import { sourceFacts } from "../../model/spec/source.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import type { Place } from "../place.ts";
import type { ApprovalSetting, RolloutSetting } from "../schema/rollout.ts";

export function buildApproval(setting: ApprovalSetting | undefined): { approval?: ApprovalSpec } {
  return setting ? { approval: { ...(setting.by && { by: setting.by }), count: setting.count ?? 1 } } : {};
}

/** Gives the rollout to each of an app's specs whose target is in a step. */
export function withRollout(specs: AppSpec[], setting: RolloutSetting, place: Place): AppSpec[] {
  const rollout: RolloutSpec = {
    onFailure: setting.onFailure ?? "stop",
    steps: setting.steps.map(({ targets, soak = 0, maxParallel, approval }) => ({
      targets,
      soakMs: soak,
      ...(maxParallel && { maxParallel }),
      ...buildApproval(approval),
    })),
  };
  const placed = specs.map((spec) => (stepIndexOf({ ...spec, rollout }) < 0 ? spec : { ...spec, rollout }));
  const taken = new Set(placed.map(stepIndexOf));
  const known = specs.map(({ target }) => target);
  for (const [at, { targets }] of rollout.steps.entries()) {
    const step = place.at("steps", at, "targets");
    // A mistyped name would leave its target outside the rollout, where every push reaches it at once.
    const unknown = targets.find((name) => !name.includes("*") && !known.includes(name));
    if (unknown)
      step.report(`the app has no target ${JSON.stringify(unknown)}. Its targets: ${known.join(", ")}.`);
    else if (!taken.has(at)) step.report("matches no target that an earlier step does not have.");
  }
  checkFollowsAlike(
    placed.filter((spec) => spec.rollout),
    place,
  );
  return placed;
}

function checkFollowsAlike([first, ...others]: readonly AppSpec[], place: Place): void {
  const follows = (spec: AppSpec): unknown => spec.installs.map((install) => followedBy(install, spec));
  const other = first && others.find((spec) => !isDeepStrictEqual(follows(spec), follows(first)));
  if (!other) return;
  place.report(
    `the targets ${first.target} and ${other.target} follow different refs, repositories or chart versions, so one revision cannot go through both. Make them the same, or leave one out of the steps.`,
  );
}

/** All that decides an install's revision. A directory has none to carry. */
function followedBy(install: InstallSpec, spec: AppSpec): unknown {
  const { recipe, source = spec.source } = install;
  const parts = source && needsSource(install) ? plainSources(source) : [];
  return [
    parts.map(({ source: part }) => {
      const { followed, location, localDirectory } = sourceFacts(part);
      return followed ?? (localDirectory === undefined && location);
    }),
    isHelm(recipe) && isRemoteChart(recipe) && [recipe.repo, recipe.chart, recipe.version],
  ];
}
