import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { StageName } from "../../src/model/kinds.ts";
import { ambush, plots } from "./ambush.ts";
import { catchAtWork } from "./at-work.ts";
import { replayDeploy, replayRollback } from "./failover.ts";
import type { Passing } from "./gateway.ts";
import type { Scene } from "./inspection.ts";
import type { Lane } from "./lane.ts";
import { overtake } from "./overtaking.ts";
import type { Site } from "./site.ts";
import { rollBack, suspend } from "./suspensions.ts";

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

export function faultsFor(scene: Scene, severity: Severity): Fault[] {
  return [...processFaults(scene, severity), ...recordFaults(scene), ...hostFaults(scene.site, severity)];
}

function processFaults({ site, traffic }: Scene, severity: Severity): Fault[] {
  const { dice, gateway, redis, workers } = site;
  // Some worker of each pool has to stay awake, or there is no one to overtake a frozen one.
  const freezing = pLimit(severity.workersPerPool - 1);

  function kill(stage: StageName): Promise<unknown> {
    if (stage !== "apply") return catchAtWork(site, stage, async ({ worker }) => worker.signal("SIGKILL"));
    return gateway.traps.next(isWorkersWrite, async ({ sender }) => {
      workers.find(({ name }) => name === sender)?.signal("SIGKILL");
      return undefined;
    });
  }

  function killServer(turn: string): Promise<unknown> {
    return traffic.sendings.next(
      (channel) => channel !== "second install",
      async () => {
        await sleep(dice.below(10, `${turn} moment`));
        site.first.server.signal("SIGKILL");
      },
    );
  }

  function freeze(turn: string): Promise<void> {
    return catchAtWork(site, dice.pick(StageName.options, `${turn} pool`), ({ takeover }) => takeover());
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
      strike: (turn: string) =>
        freezing(onLane, site, turn, (lane) => ambush(site, traffic, lane, plot, "api")),
    })),
    {
      name: "Redis is killed and restarted",
      strike: (turn) => redis.restart(dice.below(severity.lockMs, `${turn} outage`)),
    },
    { name: "blobs are dropped, and a deploy misses one", strike: dropBlobs },
  ];
}

/** In these, a Redis does not know what has happened to a lane, and only the inventory does. */
function recordFaults(scene: Scene): Fault[] {
  const { site, traffic } = scene;
  const { dice, gateway, redis } = site;
  const flushAmidWrite = (): Promise<unknown> =>
    gateway.traps.next(isWorkersWrite, () => redis.flush().then(() => undefined));

  type Plays = Record<string, (lane: Lane, turn: string) => Promise<void>>;
  const overtakings: Plays = {
    "the second install overtakes a deploy that has yet to write": (lane) => overtake(site, traffic, lane),
    "a write arrives after a newer deploy of the second install": (lane, turn) =>
      ambush(site, traffic, lane, dice.pick(Object.values(plots), `${turn} plot`), "second install"),
  };
  // These take turns. Each needs Redis to keep some request of its own, which another of them could lose.
  const exclusive: Plays = {
    "a lane is rolled back during a deploy": (lane, turn) =>
      rollBack(scene, lane, dice.below(2, `${turn} to`) === 0),
    "a lane is suspended during a deploy, and Redis is flushed": (lane) =>
      suspend(scene, lane, flushAmidWrite),
    "a stale replica is promoted, and repeats a deploy": (lane) => replayDeploy(scene, lane),
    "a stale replica is promoted, and repeats a rollback": (lane) => replayRollback(scene, lane),
  };
  const faults = (plays: Plays, atOnce: number): Fault[] => {
    const limit = pLimit(atOnce);
    return Object.entries(plays).map(([name, play]) => ({
      name,
      strike: (turn) => limit(onLane, site, turn, (lane) => play(lane, turn)),
    }));
  };
  return [...faults(overtakings, Infinity), ...faults(exclusive, 1)];
}

/** Gives `play` a lane alone: a free one, if there is any. */
function onLane({ dice, lanes }: Site, turn: string, play: (lane: Lane) => Promise<void>): Promise<void> {
  const question = `${turn} lane`;
  const lane = dice.shuffled(lanes, question).find(({ isFree }) => isFree) ?? dice.pick(lanes, question);
  return lane.alone(play, lane);
}

/** Each goes on until a worker logs that an attempt has failed of it, since clients hide a brief one. */
function hostFaults(site: Site, { timeouts }: Severity): Fault[] {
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
      const onWrite = traps === site.gateway.traps && site.dice.below(2, `${turn} request`) === 0;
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

function isWorkersWrite(passing: Passing): boolean {
  return writes(passing) && passing.sender.startsWith("apply");
}

function always(): true {
  return true;
}
