import type { Command } from "commander";
import { maxPageSize } from "../../api/wire.ts";
import { UsageError } from "../../model/errors.ts";
import { isOver, isRolloutId } from "../../model/rollout.ts";
import { positiveInteger } from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import { briefRolloutLines, rolloutLines } from "../output/rollouts.ts";
import type { Terminal } from "../output/terminal.ts";
import { count } from "../output/text.ts";
import { recallApps } from "../select/catalogue.ts";
import { withSession } from "../session/session.ts";

export function define(command: Command, terminal: Terminal): void {
  command
    .description("List rollouts, newest first. The newest and the unfinished ones are shown step by step.")
    .argument("[app|id]", "an app or a rollout; by default, all apps")
    .option("--limit <count>", "at most this many rollouts", positiveInteger, 20);
  examples(command, { "towline rollouts shop": "see how far a release has come, and what it waits for" });
  command.action((name: string | undefined, { limit }: { limit: number }) =>
    withSession(command, terminal, async (session) => {
      if (limit > maxPageSize) throw new UsageError(`--limit is at most ${maxPageSize}.`);
      const client = await session.client();
      const isOne = name !== undefined && isRolloutId(name);
      if (name !== undefined && !isOne) await recallApps(session, name, {});
      const rollouts = isOne ? [await client.rollout(name)] : await client.rollouts({ app: name, limit });
      if (rollouts.length === 0)
        terminal.note(name ? `${name} has no rollouts yet.` : "There are no rollouts yet.");
      if (!isOne && rollouts.length === limit)
        terminal.note(`The list ends at ${count(limit, "rollout")}. --limit raises that.`);
      const lines = rollouts.flatMap((rollout, at) =>
        (at === 0 || !isOver(rollout) ? rolloutLines : briefRolloutLines)(rollout, Date.now()),
      );
      terminal.result({ rollouts }, lines);
    }),
  );
}
