import type { Command } from "commander";
import type { Client } from "../../api/client.ts";
import type { Deploy } from "../../model/deploy.ts";
import { addKubeconfigFlags, type KubeconfigFlags } from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import { addDetachFlag, type DetachFlags, runAndReport } from "../follow/report.ts";
import type { Terminal } from "../output/terminal.ts";
import { reachAgain } from "../select/placement.ts";
import { withSession } from "../session/session.ts";

export function define(command: Command, terminal: Terminal): void {
  command.argument("<id>", "the newest deploy of its app and target");
  addKubeconfigFlags(command);
  addDetachFlag(command);
  examples(command, { "towline retry ID": "run a failed deploy again, with the same flags" });
  command.action((id: string, flags: KubeconfigFlags & DetachFlags) =>
    withSession(command, terminal, async (session) => {
      const { cluster } = await (await session.client()).get(id);
      reachAgain(session, cluster, flags);
      const again = async (client: Client): Promise<Deploy[]> => [await client.retry(id)];
      await runAndReport(session, [again], flags);
    }),
  );
}
