import type { Command } from "commander";
import { matchesAny } from "../../model/pattern.ts";
import { addTargetFlag } from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import { approvalLines, awaitsApproval } from "../output/approvals.ts";
import type { Terminal } from "../output/terminal.ts";
import { atTargets } from "../select/known-lanes.ts";
import { withSession } from "../session/session.ts";

export function define(command: Command, terminal: Terminal): void {
  command.argument("[app]", "by default, all apps");
  addTargetFlag(command);
  examples(command, {
    "towline approvals": "see what waits, and for whom",
    "towline status ID": "read the diff of one of them",
  });
  command.action((app: string | undefined, { target }: { target?: string[] }) =>
    withSession(command, terminal, async (session) => {
      const client = await session.client();
      // Nothing would wait at a mistyped target.
      if (target) atTargets(await client.lanes(app), target);
      const deploys = (await client.list({ app, state: "waiting" })).filter(
        (deploy) => awaitsApproval(deploy) && matchesAny(target ?? ["*"], deploy.target),
      );
      if (deploys.length === 0) terminal.note("No deploy waits for approval.");
      terminal.result({ deploys }, deploys.length > 0 ? approvalLines(deploys, Date.now()) : []);
    }),
  );
}
