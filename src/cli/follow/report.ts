import type { Command } from "commander";
import type { Deploy } from "../../model/deploy.ts";
import { UsageError } from "../../model/errors.ts";
import { ExitStatus } from "../exit-status.ts";
import { outcomeLines } from "../output/deploys.ts";
import { briefRolloutLines, restoreLines } from "../output/rollouts.ts";
import type { Session } from "../session/session.ts";
import { runDeploys, runSubmissions, type Submission } from "./follow.ts";

export interface DetachFlags {
  detach?: boolean;
}

export function addDetachFlag(command: Command): void {
  command.option(
    "--detach",
    "print the deploy's id and leave it to the workers (needs redis.url or --server)",
  );
}

/** Runs deploys that write, and makes their outcome the command's result. After each batch, `further` may give another. */
export async function runAndReport(
  session: Session,
  submissions: readonly Submission[],
  { detach }: DetachFlags,
  further?: () => Promise<Submission[]>,
): Promise<Deploy[]> {
  if (detach && session.embedded) {
    throw new UsageError(
      "--detach needs redis.url and workers. With embedded Redis, this command does the work.",
    );
  }
  const { terminal } = session;
  const { deploys, rollouts } = await runSubmissions(session, submissions, { detach });
  while (further && terminal.status !== ExitStatus.stopped) {
    const { status } = terminal;
    const batch = await further();
    if (batch.length === 0) break;
    const more = await runSubmissions(session, batch);
    deploys.push(...more.deploys);
    rollouts.push(...more.rollouts);
    terminal.status = status || terminal.status;
  }
  if (session.embedded) deploys.push(...(await followRollbacks(session, deploys)));
  const document = { deploys, ...(rollouts.length > 0 && { rollouts }) };
  if (detach) {
    terminal.result(
      document,
      (deploys.length > 0 ? deploys : rollouts).map(({ id }) => id),
    );
    for (const { id } of rollouts) terminal.note(`"towline rollouts ${id}" shows how the rollout goes.`);
    return deploys;
  }
  const endings = rollouts.flatMap((one) => [...briefRolloutLines(one, Date.now()), ...restoreLines(one)]);
  terminal.result(document, [...outcomeLines(deploys), ...endings]);
  return deploys;
}

/** Sees through what `rollback: onFailure` has begun, since no other process would. */
async function followRollbacks(session: Session, deploys: readonly Deploy[]): Promise<Deploy[]> {
  const client = await session.client();
  const found = deploys
    .filter(({ error, refused }) => error?.stage === "apply" && !refused)
    .map(async ({ id, app, target }) =>
      (await client.list({ app, target })).filter(
        ({ trigger }) => trigger.kind === "failure" && trigger.by === id,
      ),
    );
  // A rollout's have been followed with it.
  const rollbacks = (await Promise.all(found))
    .flat()
    .filter(({ id }) => !deploys.some((one) => one.id === id));
  if (rollbacks.length === 0) return [];
  const { status } = session.terminal;
  const ended = await runDeploys(session, [async () => rollbacks]);
  // The request has failed, however its rollback ends.
  session.terminal.status = status;
  return ended;
}
