import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { StageName } from "../../src/model/deploy.ts";
import { until } from "../rig.ts";
import type { Dice } from "./dice.ts";
import type { Passing } from "./gateway.ts";
import type { Member } from "./member.ts";
import type { Site } from "./site.ts";
import type { Traffic } from "./traffic.ts";
import { type Mishap, mishaps, statusOf } from "./trouble.ts";

export interface Timing {
  lockMs: number;
  /** How long a host that times out says nothing. */
  silenceMs: number;
}

export interface Fault {
  name: string;
  /** Resolves once it has struck and passed. `turn` tells its occasions apart. */
  strike(turn: string): Promise<unknown>;
}

/** How many requests in a row a host fails, which is enough to get past a client's own quick retries. */
const burst = 4;

export function faultsFor(site: Site, traffic: Traffic, dice: Dice, timing: Timing): Fault[] {
  const { gateway, redis } = site;
  const pool = (stage: StageName): Member[] => site.workers.filter(({ name }) => name.startsWith(stage));
  const senderOf = ({ sender }: Passing): Member | undefined =>
    site.workers.find(({ name }) => name === sender);
  // Some worker of each pool has to stay awake, or there is no one to overtake the frozen one.
  const freezing = pLimit(1);
  const restarting = pLimit(1);

  async function whileBusy(stage: StageName, turn: string): Promise<Member> {
    while ((await redis.activeJobs(stage)) === 0) await sleep(5);
    return dice.pick(pool(stage), `${turn} worker`);
  }

  async function kill(stage: StageName, turn: string): Promise<void> {
    if (stage !== "apply") return (await whileBusy(stage, turn)).signal("SIGKILL");
    await gateway.traps.next(writes, async (passing) => void senderOf(passing)?.signal("SIGKILL"));
  }

  async function freeze(turn: string): Promise<void> {
    const worker = await whileBusy(dice.pick(StageName.options, `${turn} pool`), turn);
    worker.signal("SIGSTOP");
    await sleep(2 * timing.lockMs);
    worker.signal("SIGCONT");
  }

  /** The worst case: the write has left its worker, and arrives when a newer deploy has succeeded. */
  async function ambush(effect: Passing["effect"]): Promise<void> {
    const matches = (passing: Passing): boolean =>
      passing.effect === effect && (effect === "delete" || passing.generation !== undefined);
    let delivered: Promise<void> | undefined;
    await gateway.traps.next(matches, async (passing) => {
      delivered = passing.delivered;
      senderOf(passing)?.signal("SIGSTOP");
      for (const lane of site.lanes.filter(({ name }) => name === passing.namespace)) {
        const stale = lane.generation;
        await traffic.push(lane, "api");
        await until(`${lane.name} to get past a frozen worker`, async () => traffic.applied(lane) > stale);
      }
      senderOf(passing)?.signal("SIGCONT");
    });
    await delivered;
  }

  async function restartRedis(turn: string): Promise<void> {
    await redis.kill();
    await sleep(dice.below(timing.lockMs, `${turn} outage`));
    await redis.start();
  }

  function troubleHost(host: "git" | "registry", mishap: Mishap): Promise<unknown> {
    const fail = (): Promise<number> => statusOf(mishap, timing.silenceMs);
    return repeated(mishap, () => site[host].traps.next(() => true, fail));
  }

  function troubleCluster(mishap: Mishap, turn: string): Promise<unknown> {
    // Only a Secret's write gives the server something to let slip.
    const matches = (passing: Passing): boolean =>
      mishap === "answers 500"
        ? writes(passing) && passing.name === "login"
        : dice.below(2, turn) === 0 || writes(passing);
    return repeated(mishap, (n) =>
      gateway.traps.next(matches, async (passing) => {
        const status = await statusOf(mishap, timing.silenceMs);
        const message = `refused ${passing.request.body}`;
        const answer = { status, text: JSON.stringify({ kind: "Status", message }) };
        // A request that timed out may still be carried out, and so may one that ends in an error.
        if (mishap === "answers 429" || n % 2 === 1) return answer;
        passing.lateAnswer = answer;
        return undefined;
      }),
    );
  }

  return [
    ...StageName.options.map((stage) => ({
      name: `a worker of the ${stage} pool is killed`,
      strike: (turn: string) => kill(stage, turn),
    })),
    { name: "the server is killed", strike: async () => site.server.signal("SIGKILL") },
    { name: "a worker is frozen past its lock", strike: (turn) => freezing(freeze, turn) },
    ...(["create", "update", "delete"] as const).map((effect) => ({
      name: `a frozen worker's ${effect} arrives after a newer deploy`,
      strike: () => freezing(ambush, effect),
    })),
    { name: "Redis is killed and restarted", strike: (turn) => restarting(restartRedis, turn) },
    {
      name: "blobs are dropped",
      strike: () => until("a blob to drop", async () => (await redis.dropBlobs()) > 0),
    },
    ...mishaps.flatMap((mishap): Fault[] => [
      { name: `git ${mishap}`, strike: () => troubleHost("git", mishap) },
      { name: `the registry ${mishap}`, strike: () => troubleHost("registry", mishap) },
      { name: `the API server ${mishap}`, strike: (turn) => troubleCluster(mishap, turn) },
    ]),
  ];
}

function writes({ effect }: Passing): boolean {
  return effect !== undefined;
}

function repeated(mishap: Mishap, strike: (n: number) => Promise<void>): Promise<unknown> {
  return Promise.all(Array.from({ length: mishap === "times out" ? 1 : burst }, (_, n) => strike(n)));
}
