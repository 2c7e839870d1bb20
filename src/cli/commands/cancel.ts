import type { Command } from "commander";
import type { Deploy } from "../../model/deploy.ts";
import { isRolloutId, type Rollout } from "../../model/rollout.ts";
import { examples } from "../flags/help.ts";
import { outcomeLine } from "../output/deploys.ts";
import { rolloutLine } from "../output/rollouts.ts";
import type { Terminal } from "../output/terminal.ts";
import { withSession } from "../session/session.ts";

export function define(command: Command, terminal: Terminal): void {
  command
    .description(
      "Stop unfinished deploys or rollouts. What they have applied stays, and nothing more is pruned.",
    )
    .argument("<ids...>");
  examples(command, { "towline cancel ID": "stop a deploy or a rollout that towline status shows" });
  command.action((ids: string[]) =>
    withSession(command, terminal, async (session) => {
      const client = await session.client();
      const cancel = (id: string): Promise<Deploy | Rollout> =>
        isRolloutId(id) ? client.cancelRollout(id) : client.cancel(id);
      const results = await Promise.allSettled(ids.map(cancel));
      const stopped = results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
      for (const result of results) if (result.status === "rejected") terminal.fail(result.reason);
      const deploys = stopped.flatMap((one) => ("steps" in one ? [] : [one]));
      const rollouts = stopped.filter((one) => "steps" in one);
      terminal.result({ deploys, ...(rollouts.length > 0 && { rollouts }) }, [
        ...deploys.map(outcomeLine),
        ...rollouts.map(rolloutLine),
      ]);
    }),
  );
}
