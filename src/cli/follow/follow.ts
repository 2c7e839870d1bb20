import type { Client, DeployRequest } from "../../api/client.ts";
import { type Deploy, isFinal } from "../../model/deploy.ts";
import { messageOf } from "../../model/errors.ts";
import type { Rollout } from "../../model/rollout.ts";
import { Interrupted, statusOfOutcomes } from "../exit-status.ts";
import { failureOf, laneOf } from "../output/deploys.ts";
import { count } from "../output/text.ts";
import { watchInterrupts } from "../session/interrupt.ts";
import type { Session } from "../session/session.ts";
import { watchPools } from "./empty-pools.ts";
import { Follower } from "./follower.ts";
import { watchForStranded } from "./stranded.ts";

/** Starts some deploys, or a rollout. */
export type Submission = (client: Client) => Promise<(Deploy | Rollout)[]>;

export interface Outcome {
  deploys: Deploy[];
  rollouts: Rollout[];
}

export function submitting(request: DeployRequest): Submission {
  return (client) => client.submit(request);
}

/**
 * Submits in order, follows the deploys and their rollouts to their end, tells why any failed, and sets the exit
 * status. A submission that is refused does not hold back the others.
 */
export async function runSubmissions(
  session: Session,
  submissions: readonly Submission[],
  { detach = false } = {},
): Promise<Outcome> {
  const { terminal } = session;
  const client = await session.client();
  await session.startOwnPools();
  const interrupt = watchInterrupts();
  const refusals: unknown[] = [];
  async function* submitted(): AsyncIterable<Deploy | Rollout> {
    for (const [index, submit] of submissions.entries()) {
      if (interrupt.aborted) return terminal.warn(`Left out: ${count(submissions.length - index, "app")}.`);
      yield* await submit(client).catch((error: unknown) => {
        refusals.push(error);
        return [];
      });
    }
  }
  const outcome = await (detach ? collect(client, submitted()) : follow(session, submitted(), interrupt));
  const { deploys, rollouts } = outcome;
  if (!detach) terminal.status = statusOfOutcomes([...deploys, ...rollouts]);
  const failed = deploys.filter(({ error }) => error);
  for (const deploy of failed) terminal.error(`${laneOf(deploy)}: ${failureOf(deploy)}`);
  for (const { id, app, state, reason } of rollouts) {
    if (state === "halted" && !failed.some(({ rollout }) => rollout === id))
      terminal.error(`${app}: rollout ${id} has halted. ${reason}`);
  }
  if (interrupt.aborted) refusals.push(interruption(outcome));
  const distinct = [...new Map(refusals.map((error) => [messageOf(error), error])).values()];
  if (deploys.length + rollouts.length === 0 && distinct.length === 1) throw distinct[0];
  for (const error of distinct) terminal.fail(error);
  return outcome;
}

/** For the kinds of deploy that are never part of a rollout. */
export async function runDeploys(session: Session, submissions: readonly Submission[]): Promise<Deploy[]> {
  return (await runSubmissions(session, submissions)).deploys;
}

/** Runs a deploy that only reads. If it does not succeed, that is the command's result. */
export async function runForResult(session: Session, request: DeployRequest): Promise<Deploy | undefined> {
  const deploys = await runDeploys(session, [submitting(request)]);
  const [deploy] = deploys;
  if (deploy?.state === "succeeded") return deploy;
  session.terminal.result({ deploys, ...(deploy?.error && { error: deploy.error }) });
  return undefined;
}

async function collect(client: Client, submitted: AsyncIterable<Deploy | Rollout>): Promise<Outcome> {
  const [deploys, ids]: [Deploy[], Set<string>] = [[], new Set()];
  for await (const one of submitted) {
    const id = "steps" in one ? one.id : one.rollout;
    if (id) ids.add(id);
    if (!("steps" in one)) deploys.push(one);
  }
  return { deploys, rollouts: await Promise.all([...ids].map((id) => client.rollout(id))) };
}

async function follow(
  session: Session,
  submitted: AsyncIterable<Deploy | Rollout>,
  interrupt: AbortSignal,
): Promise<Outcome> {
  const follower = new Follower(session, await session.client(), interrupt);
  void (session.embedded ? watchForStranded : watchPools)(session, follower);
  await follower.follow(submitted);
  return { deploys: [...follower.deploys.values()], rollouts: [...follower.rollouts.values()] };
}

function interruption({ deploys, rollouts }: Outcome): Interrupted {
  const open = rollouts.filter(({ state }) => state === "running").map(({ id }) => id);
  const alone = deploys.filter(({ state, rollout = "" }) => !isFinal(state) && !open.includes(rollout));
  const going = [...open, ...alone.map(({ id }) => id)];
  if (going.length === 0) return new Interrupted("Interrupted.");
  const noun = alone.length === 0 ? "rollout" : "deploy";
  const [subject, object] = going.length === 1 ? [`The ${noun} goes`, "it"] : [`The ${noun}s go`, "them"];
  return new Interrupted(
    `Interrupted. ${subject} on. To stop ${object}, run: towline cancel ${going.join(" ")}`,
  );
}
