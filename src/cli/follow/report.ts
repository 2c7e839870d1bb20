import type { Command } from "commander";
import type { Deploy } from "../../model/deploy.ts";
import { UsageError } from "../../model/errors.ts";
import { outcomeLines } from "../output/deploys.ts";
import type { Session } from "../session/session.ts";
import { runDeploys, type Submission } from "./follow.ts";

export interface DetachFlags {
  detach?: boolean;
}

export function addDetachFlag(command: Command): void {
  command.option(
    "--detach",
    "print the deploy's id and leave it to the workers (needs redis.url or --server)",
  );
}

/** Runs deploys that write, and makes their outcome the command's result. */
export async function runAndReport(
  session: Session,
  submissions: readonly Submission[],
  { detach }: DetachFlags,
): Promise<Deploy[]> {
  if (detach && session.embedded) {
    throw new UsageError(
      "--detach needs redis.url and workers. With embedded Redis, this command does the work.",
    );
  }
  const deploys = await runDeploys(session, submissions, { detach });
  session.terminal.result({ deploys }, detach ? deploys.map(({ id }) => id) : outcomeLines(deploys));
  return deploys;
}
