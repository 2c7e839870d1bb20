import type { Command } from "commander";
import { UsageError } from "../../model/errors.ts";
import { concerns, FreezeRequest } from "../../model/freeze.ts";
import { repeated, text } from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import { timeAhead } from "../flags/time.ts";
import { freezeLines } from "../output/freezes.ts";
import type { Terminal } from "../output/terminal.ts";
import { withSession } from "../session/session.ts";

export function define(command: Command, terminal: Terminal): void {
  command
    .description(
      "Freeze targets from now on. Pushes wait for its end, other deploys and deletes are refused, and rollbacks pass.",
    )
    .requiredOption("-t, --target <name>", "a target, where * is any text; repeatable", repeated)
    .option("--app <name>", "only this app, where * is any text; repeatable", repeated)
    .requiredOption("--until <time>", "a time with its offset, or a duration from now", (value) =>
      timeAhead(value),
    )
    .requiredOption("--reason <text>", "shown to whoever the freeze refuses", text);
  examples(command, {
    'towline freeze -t production --until 2h --reason "outage"': "keep every app in production as it is",
    "towline freeze -t '*' --app 'shop-*' --until 2031-12-27T08:00Z --reason holidays":
      "freeze some apps everywhere",
  });
  command.action((flags: FreezeRequest) =>
    withSession(command, terminal, async (session) => {
      const { data: request, error } = FreezeRequest.safeParse(flags);
      if (error)
        throw new UsageError(
          error.issues.map(({ path, message }) => `--${String(path[0])}: ${message}.`).join(" "),
        );
      const client = await session.client();
      const lanes = await client.lanes();
      const freeze = await client.freeze(request);
      const idle = freeze.targets.filter(
        (one) => !lanes.some((lane) => concerns({ ...freeze, targets: [one] }, lane)),
      );
      if (idle.length > 0)
        terminal.warn(`Of the apps that it names, none has a target that matches ${idle.join(" or ")}.`);
      if (session.embedded)
        terminal.warn(
          "With embedded Redis, only this machine knows of it. For all machines, put it under freezes in the config.",
        );
      terminal.result({ freezes: [freeze] }, freezeLines([freeze]));
    }),
  );
}
