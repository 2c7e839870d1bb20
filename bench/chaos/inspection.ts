import type { Cluster } from "../../src/kube/cluster.ts";
import { findIrregularities, readWrites, type Write } from "./audit.ts";
import * as checks from "./checks.ts";
import { findTrespasses, unfinishedRollouts } from "./guarded/checks.ts";
import type { Promoter } from "./guarded/promoter.ts";
import { leaks } from "./leaks.ts";
import type { Report } from "./report.ts";
import type { Site } from "./site.ts";
import type { Traffic } from "./traffic.ts";

/** All that the checks look at. */
export interface Scene {
  site: Site;
  traffic: Traffic;
  promoter: Promoter;
  /** Reached directly, and not through the gateway. */
  cluster: Cluster;
  auditLog: string;
}

export interface Inspection {
  checks: Report["checks"];
  writes: Write[];
  lateCreates: Write[];
}

/** With `excuseLateCreates`, such an object is no orphan: its lane has yet to be deployed again. */
export async function inspect(
  { site, traffic, cluster, auditLog }: Scene,
  { excuseLateCreates = false } = {},
): Promise<Inspection> {
  const holdings = await Promise.all(site.lanes.map((lane) => checks.readHoldings(cluster, lane)));
  const writes = await readWrites(auditLog, site.name);
  const irregular = site.lanes.map((lane) => findIrregularities(writes, lane));
  const lateCreates = irregular.flatMap(({ lateCreates }) => lateCreates);
  const trespasses = findTrespasses(writes, site.guarded, site.redis.losses);
  return {
    writes,
    lateCreates,
    checks: {
      "Every accepted request is final": checks.unfinishedRequests(traffic),
      "No request was lost, except with Redis's data": checks.lostRequests(site, traffic),
      "No deploy failed, except that a suspension refused it": checks.failedDeploys(site, traffic),
      "No process ended by itself": site.members.flatMap(({ crashes }) => crashes),
      "Every lane holds its newest commit": holdings.flatMap((held) => checks.staleObjects(held)),
      "Every rollback held": site.lanes.flatMap((lane) => checks.undoneRollbacks(lane, lateCreates)),
      "No suspended lane got a newer commit": irregular
        .flatMap(({ whileSuspended }) => whileSuspended)
        .map(checks.describeWrite),
      "No later step got what had not passed the first": trespasses.outOfTurn.map(checks.describeWrite),
      "Nothing was written before its approval": trespasses.unapproved.map(checks.describeWrite),
      "No frozen target got a newer commit": trespasses.whileFrozen.map(checks.describeWrite),
      "Every rollout has ended, and the last has reached all targets": await unfinishedRollouts(site, writes),
      "No older content replaced newer": [...irregular, trespasses]
        .flatMap(({ overwrites }) => overwrites)
        .map(checks.describeWrite),
      "Nothing was wrongly pruned": irregular
        .flatMap(({ wrongPrunes }) => wrongPrunes)
        .map(checks.describeWrite),
      "Nothing is orphaned": holdings.flatMap((held) =>
        checks.orphans(held, excuseLateCreates ? lateCreates : []),
      ),
      "No secret is in any output": await leaks(site, traffic),
    },
  };
}
