import { matchesAny } from "../../model/pattern.ts";
import { plainSources } from "../../model/spec/plain-sources.ts";
import type { PullRequestsSpec } from "../../model/spec/pull-requests.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import type { Place } from "../place.ts";
import type { PullRequestsSetting } from "../schema/pull-requests.ts";

const defaultLabel = "preview";
const defaultEveryMs = 30_000;

/** Gives the setting to each of an app's specs that it asks something of. */
export function withPullRequests(specs: AppSpec[], setting: PullRequestsSetting, place: Place): AppSpec[] {
  const { diff = false } = setting;
  const { targets: patterns = diff ? ["*"] : [], sources } = typeof diff === "object" ? diff : {};
  const known = specs.map(({ target }) => target);
  const unknown = patterns.find((name) => !name.includes("*") && !known.includes(name));
  if (unknown)
    place
      .at("diff", "targets")
      .report(`the app has no target ${JSON.stringify(unknown)}. Its targets: ${known.join(", ")}.`);
  return specs.map((spec) => {
    const hasDiff = matchesAny(patterns, spec.target);
    if (!hasDiff || !plainSources(spec).some(({ source }) => source.kind === "git")) return spec;
    return {
      ...spec,
      pullRequests: { diff: hasDiff, ...followingOf(spec, setting), ...(sources && { sources }) },
    };
  });
}

/** How requests are followed for a spec. */
export function followingOf(
  { poll }: AppSpec,
  { label, preview, every }: PullRequestsSetting,
): Pick<PullRequestsSpec, "label" | "everyMs"> {
  return {
    label: label ?? preview?.label ?? defaultLabel,
    everyMs: every ?? Math.min(poll?.sourceMs ?? defaultEveryMs, defaultEveryMs),
  };
}
