import { stat } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { Clusters } from "../../src/kube/clusters.ts";
import { messageOf } from "../../src/model/errors.ts";
import { until } from "../rig.ts";
import { readWrites } from "./audit.ts";
import * as checks from "./checks.ts";
import type { Dice } from "./dice.ts";
import { type Fault, faultsFor, type Timing } from "./faults.ts";
import type { Report } from "./report.ts";
import { type Site, type SiteOptions, startSite } from "./site.ts";
import { Traffic } from "./traffic.ts";

export interface Size extends Timing {
  requests: number;
  lanes: number;
  workersPerPool: number;
  /** How often each fault strikes. */
  rounds: number;
}

const mostExtraRequests = 600;

/** Sends requests while faults strike, lets it all end, and checks what is left. */
export async function storm(options: SiteOptions & Size): Promise<Report> {
  const { sandbox, dice, onClose } = options;
  const { size: auditStart } = await stat(sandbox.auditLog);
  const site = await startSite(options);
  const traffic = new Traffic(site);
  const ended = new AbortController();
  const mishaps: string[] = [];
  const noted = (work: Promise<unknown>): Promise<unknown> =>
    work.catch((error) => mishaps.push(messageOf(error)));
  const following = noted(traffic.follow(ended.signal));
  onClose(() => {
    ended.abort();
    return following;
  });
  // What stays unfinished is for the checks to name.
  const calm = (): Promise<void> => until("calm", async () => traffic.unfinished.size === 0).catch(() => {});

  for (const lane of site.lanes) await traffic.request(lane, "api");
  const faults = faultsFor(site, traffic, dice, options);
  await noted(sendUnderFire(site, traffic, dice, faults, options));
  await calm();

  const clusters = new Clusters();
  onClose(() => clusters.close());
  const direct = new Map([["sandbox", { kubeconfig: sandbox.kubeconfig, concurrency: 1 }]]);
  const cluster = await clusters.open("sandbox", { clusters: direct });
  const holdings = await Promise.all(site.lanes.map((lane) => checks.readHoldings(cluster, lane)));
  const stale = holdings.flatMap(checks.staleObjects);
  const writes = await readWrites(sandbox.auditLog, auditStart);
  const irregular = site.lanes.map((lane) => checks.irregularitiesOf(lane, writes, traffic));
  const lateCreates = irregular.flatMap(({ lateCreates }) => lateCreates);
  const orphans = holdings.flatMap((held) => checks.orphans(held, lateCreates));

  const littered = site.lanes.filter(({ name }) => lateCreates.some(({ namespace }) => namespace === name));
  for (const lane of littered) await traffic.push(lane, "api");
  await calm();
  for (const lane of littered) orphans.push(...checks.orphans(await checks.readHoldings(cluster, lane)));

  const deploys = [...traffic.finished.values()];
  const logged = (words: string): number =>
    deploys.flatMap(({ logs }) => logs).filter(({ message }) => message.includes(words)).length;
  return {
    figures: {
      "requests by API": traffic.requests.api,
      "requests by webhook": traffic.requests.webhook,
      "deploys that succeeded": deploys.filter(({ deploy }) => deploy.state === "succeeded").length,
      "deploys that were superseded": deploys.filter(({ deploy }) => deploy.state === "superseded").length,
      faults: faults.length * options.rounds,
      "stages taken over": logged("Another takes over"),
      "stages retried": logged("failed, next in"),
      "deploys rebuilt after losing a blob": logged("Rebuilding it"),
      "writes in the audit log": writes.filter(({ namespace }) => namespace.startsWith(site.name)).length,
      "late creates": lateCreates.length,
    },
    checks: {
      "Every fault struck and passed": mishaps,
      "Every accepted request is final": checks.unfinishedRequests(traffic),
      "No deploy failed": checks.failedDeploys(traffic),
      "No process ended by itself": [site.server, ...site.workers].flatMap(({ crashes }) => crashes),
      "Every lane holds its newest commit": stale,
      "No older content replaced newer": irregular.flatMap(({ overwrites }) =>
        overwrites.map(checks.describeWrite),
      ),
      "Nothing was wrongly pruned": irregular.flatMap(({ wrongPrunes }) =>
        wrongPrunes.map(checks.describeWrite),
      ),
      "Nothing is orphaned": orphans,
      "No secret is in any output": await checks.leaks(site, traffic),
    },
  };
}

/** The faults begin evenly over the first two thirds of the requests, and overlap. */
async function sendUnderFire(
  site: Site,
  traffic: Traffic,
  dice: Dice,
  faults: Fault[],
  size: Size,
): Promise<void> {
  const deck = Array.from({ length: size.rounds }, (_, round) =>
    dice.shuffled(faults, `round ${round}`),
  ).flat();
  const dueAt = (turn: number): number => Math.floor((turn / deck.length) * size.requests * (2 / 3));
  const underWay = new Map<number, string>();
  const errors: unknown[] = [];
  for (let sent = 0; sent < size.requests || underWay.size > 0; sent++) {
    if (sent > size.requests + mostExtraRequests)
      throw new Error(`Still to pass: ${[...underWay.values()]}.`);
    for (const [turn, { name, strike }] of deck.entries()) {
      if (dueAt(turn) !== sent) continue;
      underWay.set(turn, name);
      strike(`fault ${turn}`)
        .catch((error) => errors.push(error))
        .finally(() => underWay.delete(turn));
    }
    // A fault that has yet to strike needs traffic, but little of it.
    await sleep(sent < size.requests ? 100 : 1000);
    await until("deploys to end", async () => traffic.unfinished.size < 2 * size.lanes);
    const channel = dice.below(3, `request ${sent} channel`) === 0 ? "webhook" : "api";
    await traffic.push(dice.pick(site.lanes, `request ${sent} lane`), channel);
    if (errors.length > 0) throw errors[0];
  }
}
