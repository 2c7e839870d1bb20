import { posix } from "node:path";
import { isOciUrl } from "../model/oci-url.ts";
import type { Source } from "../model/spec/spec.ts";
import type { Place } from "./place.ts";
import type { SourceSetting } from "./schema/source.ts";

type SourceKind = Extract<Source["kind"], keyof SourceSetting>;
type Builder = (location: string, setting: SourceSetting & { path: string }, place: Place) => Source;

const builders: Record<SourceKind, Builder> = {
  git: (url, { ref, path }, place) => ({
    kind: "git",
    url: isGitUrl(url) ? url : place.absolute(url),
    ...(ref !== undefined && { ref }),
    path,
  }),
  dir: (dir, { ref, path }, place) => {
    if (ref !== undefined) place.at("ref").report("only a git source has a ref.");
    return { kind: "dir", dir: place.absolute(dir), path };
  },
  oci: (url, { ref, path }, place) => {
    if (ref !== undefined)
      place.at("ref").report('only a git source has a ref. Put the tag or digest in "oci".');
    return { kind: "oci", url: isOciUrl(url) ? url : `oci://${url}`, path };
  },
};
const kinds = Object.keys(builders).filter((key): key is SourceKind => key in builders);

/** As git decides: a colon before the first slash makes a URL of what would else be a path. */
export function isGitUrl(location: string): boolean {
  return /^[^/]+:/.test(location);
}

/** An override that names another kind of source keeps only the `path` from before. */
export function overrideSource(base?: SourceSetting, override?: SourceSetting): SourceSetting | undefined {
  if (!base || !override) return override ?? base;
  const switches = kinds.some((kind) => override[kind] !== undefined && base[kind] === undefined);
  return { ...(switches ? { path: base.path } : base), ...override };
}

export function buildSource(setting: SourceSetting, place: Place): Source | undefined {
  const path = posix.normalize(`${setting.path ?? "."}/`).slice(0, -1);
  const [source, ...others] = kinds.flatMap((kind) => {
    const location = setting[kind];
    return location === undefined ? [] : [builders[kind](location, { ...setting, path }, place)];
  });
  return source && others.length === 0 ? source : place.report(`needs exactly one of: ${kinds.join(", ")}.`);
}
