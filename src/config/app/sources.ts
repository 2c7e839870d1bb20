import { posix } from "node:path";
import { compileGlob } from "../../formats/glob.ts";
import { readIgnoreRules } from "../../formats/sourceignore.ts";
import { tagTest } from "../../formats/tag-range.ts";
import { describeUnknown } from "../../formats/unknown-name.ts";
import { PermanentError } from "../../model/errors.ts";
import { isOciUrl, parseOciUrl } from "../../model/oci-url.ts";
import { type CopyStep, mostParts } from "../../model/spec/copy-step.ts";
import type { PlainSource, Source, SourceOf, TagRange } from "../../model/spec/source.ts";
import type { Place } from "../place.ts";
import type { ConfiguredSourceKind, PartSetting, SourceSetting } from "../schema/source.ts";
import { buildVerify } from "./verify.ts";

type Option = Exclude<keyof PartSetting, ConfiguredSourceKind | "path">;

/** The kinds that take each option, and what the others are told. */
const options: Record<Option, { kinds: ConfiguredSourceKind[]; has: string }> = {
  ref: { kinds: ["git"], has: "a ref" },
  range: { kinds: ["git", "oci"], has: "tags" },
  filter: { kinds: ["git", "oci"], has: "tags" },
  submodules: { kinds: ["git"], has: "submodules" },
  layer: { kinds: ["oci"], has: "layers" },
  ignore: { kinds: ["git", "oci", "dir"], has: "files to ignore" },
  secret: { kinds: ["git", "oci"], has: "credentials" },
  caSecret: { kinds: ["git", "oci"], has: "a certificate authority" },
  insecure: { kinds: ["oci"], has: "this key" },
  verify: { kinds: ["git", "oci"], has: "signatures" },
};
const optionNames = Object.keys(options).filter((key): key is Option => key in options);

interface SourceBuilder<S> {
  /** Whether a location that is given without its kind, as to `--from`, is a URL of this kind. */
  isUrl(location: string): boolean;
  build(location: string, setting: PartSetting, place: Place): S;
}

const builders: { [K in ConfiguredSourceKind]: SourceBuilder<SourceOf<K>> } = {
  git: {
    isUrl: isGitUrl,
    build(url, setting, place) {
      const { ref, range, submodules, secret, caSecret } = setting;
      if (ref !== undefined && range !== undefined) place.report("has both ref and range. Keep one.");
      return {
        kind: "git",
        url: isGitUrl(url) ? url : place.absolute(url),
        ...(ref !== undefined && { ref }),
        path: pathOf(setting),
        ...tagsOf(setting, place),
        ...(submodules === false && { submodules }),
        ...ignoreOf(setting, place),
        ...(secret && { secret }),
        ...(caSecret && { caSecret }),
        ...buildVerify(setting.verify, "git", place),
      };
    },
  },
  dir: {
    isUrl: () => false,
    build: (dir, setting, place) => ({
      kind: "dir",
      dir: place.absolute(dir),
      path: pathOf(setting),
      ...ignoreOf(setting, place),
    }),
  },
  oci: {
    isUrl: isOciUrl,
    build(url, setting, place) {
      const { range, layer, secret, caSecret, insecure } = setting;
      const { tag, digest } = parseOciUrl(url) ?? {};
      if (range !== undefined && (tag || digest))
        place.report('has both a range and a tag or digest in "oci". Keep one.');
      return {
        kind: "oci",
        url: isOciUrl(url) ? url : `oci://${url}`,
        path: pathOf(setting),
        ...tagsOf(setting, place),
        ...(layer && { layer }),
        ...ignoreOf(setting, place),
        ...(secret && { secret }),
        ...(caSecret && { caSecret }),
        ...(insecure && { insecure }),
        ...buildVerify(setting.verify, "oci", place),
      };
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

/** An override that names another kind of source keeps only the `path` from before. Parts are overridden by name. */
export function overrideSource(base?: SourceSetting, override?: SourceSetting): SourceSetting | undefined {
  if (!base || !override) return override ?? base;
  const keys = [...kinds, "compose" as const];
  if (keys.some((kind) => override[kind] !== undefined && base[kind] === undefined))
    return { path: base.path, ...override };
  const merged = { ...base, ...override };
  if (override.range !== undefined) merged.ref = override.ref;
  else if (override.ref !== undefined || namesVersion(override))
    [merged.range, merged.filter] = [undefined, override.filter];
  if (!base.compose || !override.compose) return merged;
  const parts = new Map(Object.entries(base.compose.parts ?? {}));
  for (const [name, part] of Object.entries(override.compose.parts ?? {}))
    parts.set(name, overrideSource(parts.get(name), part) ?? part);
  return { ...merged, compose: { ...base.compose, ...override.compose, parts: Object.fromEntries(parts) } };
}

function namesVersion({ oci = "" }: PartSetting): boolean {
  const { tag, digest } = parseOciUrl(oci) ?? {};
  return (tag ?? digest) !== undefined;
}

export function buildSource(setting: SourceSetting, place: Place): Source | undefined {
  if (!setting.compose) return buildPlain(setting, place);
  for (const key of [...kinds, ...optionNames]) {
    if (setting[key] !== undefined) place.at(key).report("cannot stand beside compose. Put it in a part.");
  }
  const at = place.at("compose");
  const names = Object.keys(setting.compose.parts ?? {});
  if (names.length > mostParts) at.at("parts").report(`must have at most ${mostParts} parts.`);
  const parts = Object.entries(setting.compose.parts ?? {}).flatMap(([name, part]) => {
    const built = buildPlain(part, at.at("parts", name));
    return built ? [[name, built] as const] : [];
  });
  const copy = (setting.compose.copy ?? []).map(({ from, to, exclude = [], strategy }, index): CopyStep => {
    const [part = "", ...steps] = from.slice(1).split("/");
    const step = at.at("copy", index);
    if (!names.includes(part)) step.at("from").report(describeUnknown("part", part, names));
    check(step, () => [steps.join("/"), ...exclude].map((glob) => compileGlob(glob)));
    const inArtifact = to.slice("@artifact/".length);
    return { part, from: steps.join("/"), to: inArtifact, exclude, strategy: strategy ?? "overwrite" };
  });
  if (copy.length === 0) at.report("needs parts, and at least one step under copy.");
  // A part that no step copies from is neither fetched nor followed.
  const used = parts.filter(([name]) => copy.some(({ part }) => part === name));
  return { kind: "compose", parts: Object.fromEntries(used), copy, path: pathOf(setting) };
}

function buildPlain(setting: PartSetting, place: Place): PlainSource | undefined {
  const [source, ...others] = kinds.flatMap((kind) => {
    const location = setting[kind];
    if (location === undefined) return [];
    for (const name of optionNames) {
      const { kinds: takers, has } = options[name];
      if (setting[name] === undefined || takers.includes(kind)) continue;
      const advice = name === "ref" && kind === "oci" ? ' Put the tag or digest in "oci".' : "";
      const article = takers[0] === "oci" ? "an" : "a";
      place.at(name).report(`only ${article} ${takers.join(" or ")} source has ${has}.${advice}`);
    }
    return [builders[kind].build(location, setting, place)];
  });
  return source && others.length === 0 ? source : place.report(`needs exactly one of: ${kinds.join(", ")}.`);
}

function pathOf({ path = "." }: PartSetting): string {
  return posix.normalize(`${path}/`).slice(0, -1);
}

function tagsOf({ range, filter }: PartSetting, place: Place): { tags: TagRange } | undefined {
  if (range === undefined)
    return filter === undefined ? undefined : place.at("filter").report("needs a range.");
  const tags = { range, ...(filter !== undefined && { filter }) };
  check(place, () => tagTest(tags));
  return { tags };
}

function ignoreOf({ ignore = false }: PartSetting, place: Place): { ignore: string[] } | undefined {
  if (ignore === false) return undefined;
  const lines = ignore === true ? [] : [ignore].flat();
  check(place, () => readIgnoreRules(lines.join("\n"), [], "ignore"));
  return { ignore: lines };
}

/** Reports now what fetch would refuse later. */
function check(place: Place, read: () => unknown): void {
  try {
    read();
  } catch (error) {
    if (!(error instanceof PermanentError)) throw error;
    place.report(error.message);
  }
}
