import type { Command } from "commander";
import { addPlaceFlags, type PlaceFlags, text } from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import { submitting } from "../follow/follow.ts";
import { addDetachFlag, type DetachFlags, runAndReport } from "../follow/report.ts";
import type { Terminal } from "../output/terminal.ts";
import { requireDeliberate, selectLanes } from "../select/lanes.ts";
import { withSession } from "../session/session.ts";

interface Flags extends PlaceFlags, DetachFlags {
  to?: string;
  wait: boolean;
  force?: boolean;
}

export function define(command: Command, terminal: Terminal): void {
  command
    .description(
      "Apply the last different successful deploy again, and suspend the app so that the rollback holds.",
    )
    .argument("<app>");
  addPlaceFlags(command);
  command
    .option("--all-targets", "every target of the app")
    .optionsGroup("How:")
    .option("--to <id>", "the deploy to restore, from towline history", text)
    .option("--no-wait", "do not wait for objects to become ready")
    .option("--force", "recreate an object whose immutable field changed");
  addDetachFlag(command);
  examples(command, {
    "towline rollback shop -t production": "undo the last change",
    "towline deploy shop -t production --resume": "deploy again once the source is mended",
  });
  command.action((app: string, flags: Flags) =>
    withSession(command, terminal, async (session) => {
      const selection = await selectLanes(session, app, flags);
      requireDeliberate(selection, flags);
      const options = { to: flags.to, force: flags.force, wait: flags.wait ? undefined : false };
      const deploys = await runAndReport(
        session,
        [submitting({ ...selection, ...options, kind: "rollback" })],
        flags,
      );
      // Also after a failure: the suspension begins when the request is accepted.
      if (deploys.length > 0) {
        terminal.note(`${app} is suspended there until "towline resume ${app}", or a deploy with --resume.`);
      }
    }),
  );
}
