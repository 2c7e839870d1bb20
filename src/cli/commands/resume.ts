import type { Command } from "commander";
import { addPlaceFlags, type PlaceFlags } from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import { submitting } from "../follow/follow.ts";
import { addDetachFlag, type DetachFlags, runAndReport } from "../follow/report.ts";
import type { Terminal } from "../output/terminal.ts";
import { selectLanes } from "../select/lanes.ts";
import { withSession } from "../session/session.ts";

export function define(command: Command, terminal: Terminal): void {
  command.description("End an app's suspension. It deploys nothing by itself.").argument("<app>");
  addPlaceFlags(command);
  addDetachFlag(command.optionsGroup("How:"));
  examples(command, { "towline resume shop -t production": "accept deploys again" });
  command.action((app: string, flags: PlaceFlags & DetachFlags) =>
    withSession(command, terminal, async (session) => {
      const selection = await selectLanes(session, app, flags);
      await runAndReport(session, [submitting({ ...selection, kind: "resume" })], flags);
    }),
  );
}
