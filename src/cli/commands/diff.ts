import type { Command } from "commander";
import { UsageError } from "../../model/errors.ts";
import type { RequestOptions } from "../../model/options.ts";
import {
  type AppFlags,
  addAppFlags,
  addContentFlags,
  type ContentFlags,
  contentOptions,
} from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import { addOptionFlags, optionsOf } from "../flags/options.ts";
import { runDeploys, submitting } from "../follow/follow.ts";
import { recallGrounds } from "../follow/recall.ts";
import { differs, diffLines, diffMarkdown, withDiffs } from "../output/diffs.ts";
import type { Terminal } from "../output/terminal.ts";
import { selectApps } from "../select/apps.ts";
import { withSession } from "../session/session.ts";

type Flags = AppFlags & ContentFlags & RequestOptions & { markdown?: boolean };

/** As for `kubectl diff`. */
const DiffStatus = { same: 0, differs: 1, error: 2 } as const;

export function define(command: Command, terminal: Terminal): void {
  terminal.errorStatus = DiffStatus.error;
  command
    .description(
      "Show what a deploy would change. Exits with 0 if nothing, 1 if something, and 2 on an error.",
    )
    .argument("[apps...]", "apps from the config, or a name for the app in --from");
  command.optionsGroup("What:").option("--all", "every app, discovered ones too");
  addAppFlags(command);
  addContentFlags(command);
  addOptionFlags(command, "diff");
  command.option("--markdown", "write a comment for a pull request");
  examples(command, {
    "towline diff shop -t staging": "compare the app's source with the cluster",
    "towline diff shop --ref my-branch --markdown > comment.md": "show reviewers what a branch would change",
  });
  command.action((names: string[], flags: Flags) =>
    withSession(command, terminal, async (session) => {
      if (flags.markdown && terminal.json) throw new UsageError("Give either --markdown or --json.");
      const options = { ...(await contentOptions(flags)), ...optionsOf(flags, "diff") };
      const selections = await selectApps(session, names, flags);
      if (flags.promote) await recallGrounds(session, selections, flags);
      const ran = await runDeploys(
        session,
        selections.map((selection) => submitting({ ...selection, ...options })),
      );
      const client = await session.client();
      const deploys = await Promise.all(
        ran.map(async (deploy) =>
          withDiffs(deploy, deploy.state === "succeeded" ? await client.diff(deploy.id) : []),
        ),
      );
      terminal.result({ deploys });
      if (flags.markdown) terminal.printVerbatim(diffMarkdown(deploys));
      else terminal.print(deploys.filter(({ state }) => state === "succeeded").flatMap(diffLines));
      if (terminal.status !== DiffStatus.same) terminal.status = DiffStatus.error;
      else if (deploys.some(differs)) terminal.status = DiffStatus.differs;
    }),
  );
}
