import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { StageName } from "../../src/model/kinds.ts";
import { ambush, plots } from "./ambush.ts";
import { catchAtWork } from "./at-work.ts";
import type { Dice } from "./dice.ts";
import type { Passing } from "./gateway.ts";
import type { Site } from "./site.ts";
import type { Traffic } from "./traffic.ts";

export interface Fault {
  name: string;
  /** Resolves only once it has had its effect on Towline, and passed. `turn` tells its occasions apart. */
  strike(turn: string): Promise<unknown>;
}

export interface Severity {
  lockMs: number;
  workersPerPool: number;
  /** These wait out Towline's own time limits, of up to 65 s. */
  timeouts: boolean;
}

export function faultsFor(site: Site, traffic: Traffic, dice: Dice, severity: Severity): Fault[] {
  return [...processFaults(site, traffic, dice, severity), ...hostFaults(site, dice, severity)];
}

function processFaults(site: Site, traffic: Traffic, dice: Dice, severity: Severity): Fault[] {
  const { gateway, redis, server, workers } = site;
  // Some worker of each pool has to stay awake, or there is no one to overtake a frozen one.
  const freezing = pLimit(severity.workersPerPool - 1);
  const restarting = pLimit(1);

  function kill(stage: StageName): Promise<unknown> {
    if (stage !== "apply") return catchAtWork(site, stage, async ({ worker }) => worker.signal("SIGKILL"));
    return gateway.traps.next(writes, async ({ sender }) => {
      workers.find(({ name }) => name === sender)?.signal("SIGKILL");
      return undefined;
    });
  }

  function killServer(turn: string): Promise<unknown> {
    return traffic.sendings.next(always, async () => {
      await sleep(dice.below(10, `${turn} moment`));
      server.signal("SIGKILL");
    });
  }

  function freeze(turn: string): Promise<void> {
    return catchAtWork(site, dice.pick(StageName.options, `${turn} pool`), ({ takeover }) => takeover());
  }

  async function restartRedis(turn: string): Promise<void> {
    await redis.kill();
    await sleep(dice.below(severity.lockMs, `${turn} outage`));
    await redis.start();
  }

  async function dropBlobs(): Promise<void> {
    const missed = logged(site, /Rebuilding it/).then(always);
    do await redis.dropBlobs();
    while (!(await Promise.race([missed, sleep(50, false)])));
  }

  return [
    ...StageName.options.map((stage) => ({
      name: `a busy worker of the ${stage} pool is killed`,
      strike: () => kill(stage),
    })),
    { name: "the server is killed as a request is sent", strike: killServer },
    { name: "a busy worker is frozen past its lock", strike: (turn) => freezing(freeze, turn) },
    ...Object.entries(plots).map(([write, plot]) => ({
      name: `a frozen worker's ${write} arrives after a newer deploy`,
      strike: (turn: string) => freezing(ambush, site, traffic, dice.pick(site.lanes, `${turn} lane`), plot),
    })),
    { name: "Redis is killed and restarted", strike: (turn) => restarting(restartRedis, turn) },
    { name: "blobs are dropped, and a deploy misses one", strike: dropBlobs },
  ];
}

/** Each goes on until a worker logs that an attempt has failed of it, since clients hide a brief one. */
function hostFaults(site: Site, dice: Dice, { timeouts }: Severity): Fault[] {
  const hosts = [
    { name: "git", traps: site.git.traps, words: site.git.address },
    { name: "the registry", traps: site.registry.traps, words: site.registry.address },
    { name: "the API server", traps: site.gateway.traps, words: "[Cc]luster sandbox" },
  ];
  const failed = (host: string, how: string): Promise<unknown> =>
    logged(site, new RegExp(`^Attempt .*${host}.*\\b(${how})\\b`));

  const refusals = hosts.flatMap(({ name, traps, words }) =>
    [429, 500].map((status) => ({
      name: `${name} answers ${status}`,
      strike: () => traps.until(failed(words, `${status}`), always, async () => status),
    })),
  );

  const echo = {
    name: "the API server writes a Secret, and answers 500 quoting it",
    strike: () =>
      site.gateway.traps.until(
        failed("Secret", "refused"),
        (passing) => writes(passing) && passing.name === "login",
        async (passing) => {
          const message = `refused ${passing.request.body}`;
          passing.lateAnswer = { status: 500, text: JSON.stringify({ kind: "Status", message }) };
          return undefined;
        },
      ),
  };

  const silences = hosts.map(({ name, traps, words }) => ({
    name: `${name} times out`,
    async strike(turn: string): Promise<void> {
      const noticed = failed(words, "timed out|in time|no answer").then(always);
      const onWrite = traps === site.gateway.traps && dice.below(2, `${turn} request`) === 0;
      // The request is carried out once its sender has given up. Another fault may have ended that one first.
      const hang = (): Promise<undefined> => Promise.race([noticed, sleep(70_000)]).then(() => undefined);
      do await (onWrite ? site.gateway.traps.next(writes, hang) : traps.next(always, hang));
      while (!(await Promise.race([noticed, sleep(0, false)])));
    },
  }));

  return [...refusals, echo, ...(timeouts ? silences : [])];
}

function logged({ remarks }: Site, words: RegExp): Promise<unknown> {
  return remarks.next(
    ({ msg }) => words.test(msg),
    async () => {},
  );
}

function writes({ effect }: Passing): boolean {
  return effect !== undefined;
}

function always(): true {
  return true;
}
