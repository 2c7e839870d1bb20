import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Client, DeployRequest } from "../../api/client.ts";
import { type Deploy, isFinal } from "../../model/deploy.ts";
import { messageOf } from "../../model/errors.ts";
import type { StageName } from "../../model/kinds.ts";
import { Interrupted, statusOfDeploys } from "../exit-status.ts";
import { failureOf, laneOf, onlyReads, stagesOf } from "../output/deploys.ts";
import { Progress } from "../output/progress.ts";
import { count } from "../output/text.ts";
import { watchInterrupts } from "../session/interrupt.ts";
import type { Session } from "../session/session.ts";
import { watchForStranded } from "./stranded.ts";

/** Starts some deploys. */
export type Submission = (client: Client) => Promise<Deploy[]>;

const poolCheckMs = 1000;

export function submitting(request: DeployRequest): Submission {
  return (client) => client.submit(request);
}

/**
 * Submits in order, follows the deploys to their end, tells why any failed, and sets the exit status.
 * A submission that is refused does not hold back the others.
 */
export async function runDeploys(
  session: Session,
  submissions: readonly Submission[],
  { detach = false } = {},
): Promise<Deploy[]> {
  const { terminal } = session;
  const client = await session.client();
  await session.startOwnPools();
  const interrupt = watchInterrupts();
  const refusals: unknown[] = [];
  async function* submitted(): AsyncIterable<Deploy> {
    for (const [index, submit] of submissions.entries()) {
      if (interrupt.aborted) return terminal.warn(`Left out: ${count(submissions.length - index, "app")}.`);
      yield* await submit(client).catch((error: unknown) => {
        refusals.push(error);
        return [];
      });
    }
  }
  const deploys: Deploy[] = [];
  if (detach) for await (const deploy of submitted()) deploys.push(deploy);
  else deploys.push(...(await follow(session, client, submitted(), interrupt)));
  if (!detach) terminal.status = statusOfDeploys(deploys);
  for (const deploy of deploys.filter(({ error }) => error))
    terminal.error(`${laneOf(deploy)}: ${failureOf(deploy)}`);
  if (interrupt.aborted) refusals.push(interruption(deploys));
  const distinct = [...new Map(refusals.map((error) => [messageOf(error), error])).values()];
  if (deploys.length === 0 && distinct.length === 1) throw distinct[0];
  for (const error of distinct) terminal.fail(error);
  return deploys;
}

/** Runs a deploy that only reads. If it does not succeed, that is the command's result. */
export async function runForResult(session: Session, request: DeployRequest): Promise<Deploy | undefined> {
  const deploys = await runDeploys(session, [submitting(request)]);
  const [deploy] = deploys;
  if (deploy?.state === "succeeded") return deploy;
  session.terminal.result({ deploys, ...(deploy?.error && { error: deploy.error }) });
  return undefined;
}

/** Follows each deploy from the moment that it is submitted, since submitting hundreds takes a while. */
async function follow(
  session: Session,
  client: Client,
  submitted: AsyncIterable<Deploy>,
  interrupt: AbortSignal,
): Promise<Deploy[]> {
  const latest = new Map<string, Deploy>();
  const progress = new Progress(session.terminal);
  const update = (deploy: Deploy): void => {
    latest.set(deploy.id, deploy);
    progress.update(deploy);
  };
  const ended = new AbortController();
  const signal = AbortSignal.any([interrupt, ended.signal]);
  setMaxListeners(0, signal);
  const followOne = async ({ id }: Deploy): Promise<void> => {
    for await (const event of client.events(id, { signal })) {
      if (event.type === "deploy") update(event.deploy);
      else if (session.verbose) progress.log(id, event.line);
    }
  };
  if (session.embedded) void watchForStranded(session, latest, signal);
  else void watchPools(session, client, latest, signal);
  try {
    const followers: Promise<void>[] = [];
    for await (const deploy of submitted) {
      update(deploy);
      followers.push(followOne(deploy).catch((error: unknown) => ended.abort(error)));
    }
    await Promise.all(followers);
    ended.signal.throwIfAborted();
  } finally {
    ended.abort();
    progress.stop();
  }
  // Nobody else wants the result of one that only reads.
  const abandoned = [...latest.values()].filter(
    (deploy) => !isFinal(deploy.state) && (session.embedded || onlyReads(deploy)),
  );
  // Newest first, so that cancelling one does not start one that waits for it. Any may just have ended.
  const stopped = abandoned.reverse().map(({ id }) => client.cancel(id).catch(() => client.get(id)));
  for (const deploy of await Promise.all(stopped)) latest.set(deploy.id, deploy);
  return [...latest.values()];
}

function interruption(deploys: readonly Deploy[]): Interrupted {
  const going = deploys.filter(({ state }) => !isFinal(state)).map(({ id }) => id);
  if (going.length === 0) return new Interrupted("Interrupted.");
  const [subject, object] = going.length === 1 ? ["The deploy goes", "it"] : ["The deploys go", "them"];
  return new Interrupted(
    `Interrupted. ${subject} on. To stop ${object}, run: towline cancel ${going.join(" ")}`,
  );
}

/** Says so, once each time, when a pool that an unfinished deploy still needs has no worker. */
async function watchPools(
  session: Session,
  client: Client,
  latest: Map<string, Deploy>,
  signal: AbortSignal,
): Promise<void> {
  let told: StageName[] = [];
  while (await sleep(poolCheckMs, true, { signal }).catch(() => false)) {
    // Following the deploys tells of an unreachable Redis.
    const pools = await client.pools().catch(() => undefined);
    if (!pools || signal.aborted) continue;
    const needed = [...latest.values()]
      .filter(({ state }) => !isFinal(state))
      .flatMap((deploy) => stagesOf(deploy).filter((stage) => !deploy.stages[stage]?.finishedAt));
    const empty = pools
      .filter(({ stage, workers }) => workers === 0 && needed.includes(stage))
      .map(({ stage }) => stage);
    for (const stage of empty.filter((stage) => !told.includes(stage))) {
      session.terminal.warn(`The ${stage} pool has no worker. Start one with "towline worker ${stage}".`);
    }
    told = empty;
  }
}
