import type { Cluster } from "../../src/kube/cluster.ts";
import { readWrites, type Write } from "./audit.ts";
import * as checks from "./checks.ts";
import type { Report } from "./report.ts";
import type { Site } from "./site.ts";
import type { Traffic } from "./traffic.ts";

/** All that the checks look at. */
export interface Scene {
  site: Site;
  traffic: Traffic;
  /** Reached directly, and not through the gateway. */
  cluster: Cluster;
  audit: { file: string; start: number };
}

export interface Inspection {
  checks: Report["checks"];
  writes: Write[];
  lateCreates: Write[];
}

/** With `excuseLateCreates`, such an object is no orphan: its lane has yet to be deployed again. */
export async function inspect(
  { site, traffic, cluster, audit }: Scene,
  { excuseLateCreates = false } = {},
): Promise<Inspection> {
  const holdings = await Promise.all(site.lanes.map((lane) => checks.readHoldings(cluster, lane)));
  const all = await readWrites(audit.file, audit.start);
  const writes = all.filter(({ namespace }) => namespace.startsWith(site.name));
  const irregular = site.lanes.map((lane) => checks.irregularitiesOf(lane, writes, traffic));
  const lateCreates = irregular.flatMap(({ lateCreates }) => lateCreates);
  return {
    writes,
    lateCreates,
    checks: {
      "Every accepted request is final": checks.unfinishedRequests(traffic),
      "No deploy failed": checks.failedDeploys(traffic),
      "No process ended by itself": [site.server, ...site.workers].flatMap(({ crashes }) => crashes),
      "Every lane holds its newest commit": holdings.flatMap(checks.staleObjects),
      "No older content replaced newer": irregular
        .flatMap(({ overwrites }) => overwrites)
        .map(checks.describeWrite),
      "Nothing was wrongly pruned": irregular
        .flatMap(({ wrongPrunes }) => wrongPrunes)
        .map(checks.describeWrite),
      "Nothing is orphaned": holdings.flatMap((held) =>
        checks.orphans(held, excuseLateCreates ? lateCreates : []),
      ),
      "No secret is in any output": await checks.leaks(site, traffic),
    },
  };
}
