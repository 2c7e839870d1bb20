import { matchesAny } from "../../model/pattern.ts";
import { plainSources } from "../../model/spec/plain-sources.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import type { Place } from "../place.ts";
import type { PullRequestsSetting } from "../schema/pull-requests.ts";

const defaultLabel = "preview";
const defaultEveryMs = 30_000;

/** Gives the setting to each of an app's specs that it asks something of. */
export function withPullRequests(specs: AppSpec[], setting: PullRequestsSetting, place: Place): AppSpec[] {
  const { diff = false, label = defaultLabel, every } = setting;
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
    const everyMs = every ?? Math.min(spec.poll?.sourceMs ?? defaultEveryMs, defaultEveryMs);
    return { ...spec, pullRequests: { diff: hasDiff, label, everyMs, ...(sources && { sources }) } };
  });
}
