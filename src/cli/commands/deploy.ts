import type { Command } from "commander";
import { UsageError } from "../../model/errors.ts";
import {
  type AppFlags,
  addAppFlags,
  addContentFlags,
  type ContentFlags,
  contentOptions,
} from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import { submitting } from "../follow/follow.ts";
import { addDetachFlag, type DetachFlags, runAndReport } from "../follow/report.ts";
import type { Terminal } from "../output/terminal.ts";
import { selectApps } from "../select/apps.ts";
import { withSession } from "../session/session.ts";

interface Flags extends AppFlags, ContentFlags, DetachFlags {
  wait: boolean;
  resume?: boolean;
  force?: boolean;
  allowEmpty?: boolean;
  takeOwnership?: boolean;
  skipUpgradeCheck?: boolean;
}

export function define(command: Command, terminal: Terminal): void {
  command.argument("[apps...]", "apps from the config, or a name for the app in --from");
  command.optionsGroup("What:").option("--all", "every app in the config");
  addAppFlags(command);
  addContentFlags(command);
  command
    .optionsGroup("How:")
    .option("--no-wait", "do not wait for objects to become ready")
    .option("--wait-state", "with -f, wait until the Manifest's resource has status.state Ready")
    .option("--resume", "end the app's suspension first")
    .option("--force", "recreate an object whose immutable field changed")
    .option("--allow-empty", "prune everything if the app renders to nothing")
    .option("--take-ownership", "take over objects that another app owns")
    .option("--skip-upgrade-check", "install an OLM bundle that does not follow the installed one");
  addDetachFlag(command);
  examples(command, {
    "towline deploy shop": "deploy an app to all its targets",
    "towline deploy shop --from ./deploy -n shop":
      "deploy a directory to the current context, with no config",
    "towline deploy shop -t staging --build-artifacts build.json": "deploy the images that CI has built",
    "towline deploy shop -t production --promote staging": "deploy what runs in staging",
    "towline deploy -f manifest.yaml --cluster control": "deploy a Kyma Manifest",
  });
  command.action((names: string[], flags: Flags) =>
    withSession(command, terminal, async (session) => {
      const { resume, force, allowEmpty, takeOwnership, skipUpgradeCheck } = flags;
      if (flags.waitState && !flags.wait) throw new UsageError("Give either --wait-state or --no-wait.");
      const wait = flags.wait ? undefined : false;
      const options = {
        ...(await contentOptions(flags)),
        wait,
        resume,
        force,
        allowEmpty,
        takeOwnership,
        skipUpgradeCheck,
      };
      const selections = await selectApps(session, names, flags);
      await runAndReport(
        session,
        selections.map((selection) => submitting({ ...selection, ...options })),
        flags,
      );
    }),
  );
}
