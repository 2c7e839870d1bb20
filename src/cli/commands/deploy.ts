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
import { type Submission, submitting } from "../follow/follow.ts";
import { recallGrounds } from "../follow/recall.ts";
import { addDetachFlag, type DetachFlags, runAndReport } from "../follow/report.ts";
import type { Terminal } from "../output/terminal.ts";
import { selectApps, selectRevealed } from "../select/apps.ts";
import type { Selection } from "../select/selection.ts";
import { withSession } from "../session/session.ts";

type Flags = AppFlags & ContentFlags & DetachFlags & RequestOptions;

export function define(command: Command, terminal: Terminal): void {
  command.argument("[apps...]", "apps from the config, or a name for the app in --from");
  command.optionsGroup("What:").option("--all", "every app, discovered ones too");
  addAppFlags(command);
  addContentFlags(command);
  addOptionFlags(command, "deploy");
  command.option("--wait-state", "with -f, wait until the Manifest's resource has status.state Ready");
  addDetachFlag(command);
  examples(command, {
    "towline deploy shop": "deploy an app to all its targets, step by step if it has a rollout",
    "towline deploy shop --from ./deploy -n shop":
      "deploy a directory to the current context, with no config",
    "towline deploy shop -t staging --build-artifacts build.json": "deploy the images that CI has built",
    "towline deploy shop -t production --promote staging": "deploy what runs in staging",
    'towline deploy shop -t production --override "outage"':
      "pass a freeze, an approval and a rollout's order",
    "towline deploy -f manifest.yaml --cluster control": "deploy a Kyma Manifest",
  });
  command.action((names: string[], flags: Flags) =>
    withSession(command, terminal, async (session) => {
      if (flags.waitState && !flags.wait) throw new UsageError("Give either --wait-state or --no-wait.");
      const options = { ...(await contentOptions(flags)), ...optionsOf(flags, "deploy") };
      const submissions = (selections: Selection[]): Submission[] =>
        selections.map((selection) => submitting({ ...selection, ...options }));
      const selections = await selectApps(session, names, flags);
      await recallGrounds(session, selections, flags);
      const further = async (): Promise<Submission[]> => submissions(await selectRevealed(session, flags));
      await runAndReport(
        session,
        submissions(selections),
        flags,
        flags.all && !flags.detach ? further : undefined,
      );
    }),
  );
}
