import { posix } from "node:path";
import { isOciUrl } from "../../model/oci-url.ts";
import type { Source, SourceOf } from "../../model/spec/source.ts";
import type { Place } from "../place.ts";
import type { ConfiguredSourceKind, SourceSetting } from "../schema/source.ts";

interface SourceBuilder<S> {
  /** Whether a location that is given without its kind, as to `--from`, is a URL of this kind. */
  isUrl(location: string): boolean;
  build(location: string, setting: SourceSetting & { path: string }, place: Place): S;
}

const builders: { [K in ConfiguredSourceKind]: SourceBuilder<SourceOf<K>> } = {
  git: {
    isUrl: isGitUrl,
    build: (url, { ref, path }, place) => ({
      kind: "git",
      url: isGitUrl(url) ? url : place.absolute(url),
      ...(ref !== undefined && { ref }),
      path,
    }),
  },
  dir: {
    isUrl: () => false,
    build(dir, { ref, path }, place) {
      if (ref !== undefined) place.at("ref").report("only a git source has a ref.");
      return { kind: "dir", dir: place.absolute(dir), path };
    },
  },
  oci: {
    isUrl: isOciUrl,
    build(url, { ref, path }, place) {
      if (ref !== undefined)
        place.at("ref").report('only a git source has a ref. Put the tag or digest in "oci".');
      return { kind: "oci", url: isOciUrl(url) ? url : `oci://${url}`, path };
    },
  },
};
const kinds = Object.keys(builders).filter((key): key is ConfiguredSourceKind => key in builders);

/** Git takes any URL, so it gets only those that no other kind claims. */
export function sourceKindOfUrl(location: string): ConfiguredSourceKind | undefined {
  const claimants = kinds.filter((kind) => builders[kind].isUrl(location));
  return claimants.find((kind) => kind !== "git") ?? claimants[0];
}

/** As git decides: a colon before the first slash makes a URL of what would else be a path. */
function isGitUrl(location: string): boolean {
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
    return location === undefined ? [] : [builders[kind].build(location, { ...setting, path }, place)];
  });
  return source && others.length === 0 ? source : place.report(`needs exactly one of: ${kinds.join(", ")}.`);
}
