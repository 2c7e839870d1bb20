import type { Command } from "commander";
import { isRolloutId } from "../../model/rollout.ts";
import { addKubeconfigFlags, type KubeconfigFlags } from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import type { Submission } from "../follow/follow.ts";
import { addDetachFlag, type DetachFlags, runAndReport } from "../follow/report.ts";
import { targetsOf } from "../output/rollouts.ts";
import type { Terminal } from "../output/terminal.ts";
import { orAbsent } from "../select/known-lanes.ts";
import { reachAgain } from "../select/placement.ts";
import { type Session, withSession } from "../session/session.ts";

export function define(command: Command, terminal: Terminal): void {
  command.argument("<id>", "the newest deploy of its app and target, or a rollout that has stopped");
  addKubeconfigFlags(command);
  addDetachFlag(command);
  examples(command, { "towline retry ID": "run a failed deploy again, with the same flags" });
  command.action((id: string, flags: KubeconfigFlags & DetachFlags) =>
    withSession(command, terminal, async (session) => {
      for (const cluster of await clustersOf(session, id)) reachAgain(session, cluster, flags);
      const again: Submission = async (client) => [
        await (isRolloutId(id) ? client.retryRollout(id) : client.retry(id)),
      ];
      await runAndReport(session, [again], flags);
    }),
  );
}

/** To retry a member is to retry its whole rollout. */
async function clustersOf(session: Session, id: string): Promise<Set<string>> {
  const client = await session.client();
  const deploy = isRolloutId(id) ? undefined : await client.get(id);
  if (deploy && !deploy.rollout) return new Set([deploy.cluster]);
  const members = targetsOf(await client.rollout(deploy?.rollout ?? id));
  const found = await Promise.all(members.map((member) => orAbsent(client.get(member.deploy))));
  return new Set(found.flatMap((member) => member?.cluster ?? []));
}
