import type { Command } from "commander";
import type { RequestOptions } from "../../model/options.ts";
import { addPlaceFlags, type PlaceFlags } from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import { addOptionFlags, optionsOf } from "../flags/options.ts";
import { submitting } from "../follow/follow.ts";
import { recallBeforeWriting } from "../follow/recall.ts";
import { addDetachFlag, type DetachFlags, runAndReport } from "../follow/report.ts";
import type { Terminal } from "../output/terminal.ts";
import { requireDeliberate, selectLanes } from "../select/lanes.ts";
import { withSession } from "../session/session.ts";

type Flags = PlaceFlags & DetachFlags & RequestOptions;

export function define(command: Command, terminal: Terminal): void {
  command
    .description(
      "Restore the last release that differs from the current one, and suspend the app so that the rollback holds.",
    )
    .argument("<app>", "the app; with -n and a cluster, it need not be in the config");
  addPlaceFlags(command);
  command.option("--all-targets", "every target of the app");
  addOptionFlags(command, "rollback");
  addDetachFlag(command);
  examples(command, {
    "towline rollback shop -t production": "undo the last change",
    "towline deploy shop -t production --resume": "deploy again once the source is mended",
  });
  command.action((app: string, flags: Flags) =>
    withSession(command, terminal, async (session) => {
      const selection = await selectLanes(session, app, flags);
      requireDeliberate(selection, flags);
      if (!(await recallBeforeWriting(session, selection, flags))) return;
      const deploys = await runAndReport(
        session,
        [submitting({ ...selection, ...optionsOf(flags, "rollback") })],
        flags,
      );
      // Also after a failure: the suspension begins when the request is accepted.
      if (deploys.some(({ refused }) => !refused)) {
        terminal.note(`${app} is suspended there until "towline resume ${app}", or a deploy with --resume.`);
      }
    }),
  );
}
