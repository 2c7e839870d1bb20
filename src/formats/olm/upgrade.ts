import type { BundleFacts } from "../../model/bundle.ts";
import { parseRange, parseVersion } from "./version-range.ts";

export type Predecessor = Pick<BundleFacts, "name" | "version" | "substitutesFor">;
export type Successor = Predecessor & Pick<BundleFacts, "replaces" | "skips" | "skipRange">;

/** Whether `next` may be installed over `installed`. A bundle may be installed over itself. */
export function follows(next: Successor, installed: Predecessor): boolean {
  if (next.name === installed.name && next.version === installed.version) return true;
  // A substitute takes its original's place in the upgrade graph.
  const names = [installed.name, installed.substitutesFor].filter(Boolean);
  if ([next.replaces, ...next.skips, next.substitutesFor].some((name) => names.includes(name))) return true;
  const [range, version] = [parseRange(next.skipRange), parseVersion(installed.version)];
  return range !== undefined && version !== undefined && range(version);
}

/** Completes "The bundle …". */
export function describeEdges({ replaces, skips, skipRange, substitutesFor }: Successor): string {
  const edges = [
    replaces && `replaces ${replaces}`,
    skips.length > 0 && `skips ${skips.join(", ")}`,
    skipRange && `has the skipRange "${skipRange}"`,
    substitutesFor && `substitutes for ${substitutesFor}`,
  ];
  return edges.filter(Boolean).join(" and ") || "has no replaces, skips, skipRange or substitutesFor";
}
