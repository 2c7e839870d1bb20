import type { Command } from "commander";
import type { RequestOptions } from "../../model/options.ts";
import { addPlaceFlags, type PlaceFlags } from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import { addOptionFlags, optionsOf } from "../flags/options.ts";
import { submitting } from "../follow/follow.ts";
import { addDetachFlag, type DetachFlags, runAndReport } from "../follow/report.ts";
import { laneOf } from "../output/deploys.ts";
import type { Terminal } from "../output/terminal.ts";
import { selectLanes } from "../select/lanes.ts";
import { withSession } from "../session/session.ts";

type Flags = PlaceFlags & DetachFlags & RequestOptions;

export function define(command: Command, terminal: Terminal): void {
  command.description("Refuse an app's deploys and drift corrections until it is resumed.").argument("<app>");
  addPlaceFlags(command);
  addOptionFlags(command, "suspend");
  addDetachFlag(command);
  examples(command, {
    'towline suspend shop -t production --reason "database migration"': "hold one target as it is",
  });
  command.action((app: string, flags: Flags) =>
    withSession(command, terminal, async (session) => {
      const selection = await selectLanes(session, app, flags);
      const deploys = await runAndReport(
        session,
        [submitting({ ...selection, ...optionsOf(flags, "suspend") })],
        flags,
      );
      for (const deploy of deploys.filter(({ state }) => state === "failed")) {
        terminal.note(
          `${laneOf(deploy)} is suspended all the same, but only this Redis knows. Suspend it again to record that in the cluster.`,
        );
      }
    }),
  );
}
