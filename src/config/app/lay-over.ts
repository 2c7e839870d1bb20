import { posix } from "node:path";
import { spellTag } from "../../formats/template/tags.ts";

/** An app, or a part of one, as it is written and before it is checked. */
export type Keys = Record<string, unknown>;

/** The keys whose maps a target merges with its app's. It replaces the others. */
const merged = ["labels", "wait", "poll", "drift"];
const locations = ["git", "dir", "oci", "compose"];

export function isKeys(value: unknown): value is Keys {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Lays `over` on an app as a target is laid over its app. It wins over the app's own targets too. */
export function layOver(app: Keys, over: Keys): Keys {
  const { targets, ...laid } = layKeys(app, over);
  if (over.targets !== undefined) return { ...laid, targets };
  // A list of clusters, or a selector, makes the targets.
  if (targets === undefined || (over.cluster !== undefined && typeof over.cluster !== "string")) return laid;
  if (!isKeys(targets)) return { ...laid, targets };
  const overTarget = (target: unknown): unknown =>
    isKeys(target) ? layKeys(target, pick(over, Object.keys(target))) : target;
  return { ...laid, targets: mapValues(targets, overTarget) };
}

function layKeys(base: Keys, over: Keys): Keys {
  const laid = mapValues(over, (value, key) => {
    const under = base[key];
    if (key === "installs") return layInstalls(under, value);
    if (!isKeys(under) || !isKeys(value)) return value;
    if (key === "source") return laySource(under, value);
    // Were it replaced, an app that has only previews would become a target.
    if (key === "pullRequests") return layDeeply(under, value);
    return merged.includes(key) ? { ...under, ...value } : value;
  });
  return { ...base, ...laid };
}

function laySource(base: Keys, over: Keys): Keys {
  const switches = locations.some((kind) => kind in over && !(kind in base));
  return { ...(switches ? pick(base, ["path"]) : base), ...over };
}

/** A list replaces the app's installs. A map changes those of its names, and `*` all of them. */
function layInstalls(base: unknown, over: unknown): unknown {
  if (!isKeys(over)) return over;
  const changed = (install: unknown, name: unknown): unknown =>
    [over["*"], typeof name === "string" && Object.hasOwn(over, name) && over[name]]
      .filter(isKeys)
      .reduce(layDeeply, install);
  if (isKeys(base)) return mapValues(base, changed);
  const installs: unknown[] = Array.isArray(base) ? base : [{}];
  return installs.map((install) => changed(install, isKeys(install) && install.name));
}

function layDeeply(base: unknown, over: unknown): unknown {
  if (!isKeys(base) || !isKeys(over)) return over;
  return { ...base, ...mapValues(over, (value, key) => layDeeply(base[key], value)) };
}

/** Fills in `$(dir.name)$` and `$(dir.path)$`. Any other tag is for a template to read. */
export function withDirectoryTags(keys: Keys, directory: string): Keys {
  const fill = (value: unknown): unknown => {
    if (Array.isArray(value)) return value.map(fill);
    if (isKeys(value)) return mapValues(value, fill);
    if (typeof value !== "string") return value;
    return value
      .replaceAll(spellTag("dir.name"), () => posix.basename(directory))
      .replaceAll(spellTag("dir.path"), () => directory);
  };
  return mapValues(keys, fill);
}

export function mapValues(keys: Keys, change: (value: unknown, key: string) => unknown): Keys {
  return Object.fromEntries(Object.entries(keys).map(([key, value]) => [key, change(value, key)]));
}

function pick(keys: Keys, names: readonly string[]): Keys {
  return Object.fromEntries(Object.entries(keys).filter(([key]) => names.includes(key)));
}
