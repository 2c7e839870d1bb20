import type { Command } from "commander";
import { type AppFlags, addAppFlags } from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import { runDeploys, submitting } from "../follow/follow.ts";
import type { Terminal } from "../output/terminal.ts";
import { namesOf, selectApps } from "../select/apps.ts";
import { withSession } from "../session/session.ts";

export function define(command: Command, terminal: Terminal): void {
  command
    .description(
      "List the source files that an app depends on, at any of its targets, relative to the source's root.",
    )
    .argument("[app]", "an app from the config, or a name for the app in --from");
  addAppFlags(command);
  examples(command, {
    "towline deps shop -t staging": "list the files behind one target",
    "towline deps shop --from . --path overlays/prod": "list what an overlay reads",
  });
  command.action((name: string | undefined, flags: AppFlags) =>
    withSession(command, terminal, async (session) => {
      const selections = await selectApps(session, namesOf(name, flags), { ...flags, offline: true });
      const deploys = await runDeploys(
        session,
        selections.map((selection) =>
          submitting({ ...selection, kind: "deps", ref: flags.ref, offline: true }),
        ),
      );
      if (deploys.some(({ state }) => state !== "succeeded")) {
        return terminal.result({ deploys, error: deploys.find(({ error }) => error)?.error });
      }
      const client = await session.client();
      const lists = await Promise.all(deploys.map(({ id }) => client.dependencies(id)));
      const files = [...new Set(lists.flat())].sort();
      terminal.result({ files }, files);
    }),
  );
}
