import { createInterface } from "node:readline/promises";
import type { Command } from "commander";
import { UsageError } from "../../model/errors.ts";
import type { RequestOptions } from "../../model/options.ts";
import { Interrupted } from "../exit-status.ts";
import { type AppFlags, addManifestFlag, addPlaceFlags } from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import { addOptionFlags, optionsOf } from "../flags/options.ts";
import { submitting } from "../follow/follow.ts";
import { recallBeforeWriting } from "../follow/recall.ts";
import { addDetachFlag, type DetachFlags, runAndReport } from "../follow/report.ts";
import type { Terminal } from "../output/terminal.ts";
import { printable } from "../output/text.ts";
import { namesOf } from "../select/apps.ts";
import { requireDeliberate, selectLanes } from "../select/lanes.ts";
import type { Selection } from "../select/selection.ts";
import { type Session, withSession } from "../session/session.ts";

type Flags = AppFlags & DetachFlags & RequestOptions & { yes?: boolean };

export function define(command: Command, terminal: Terminal): void {
  command
    .description("Remove the objects that an app's inventory lists, except those that a prune would keep.")
    .argument("[app]", "the app; with -n and a cluster, it need not be in the config");
  addManifestFlag(command);
  addPlaceFlags(command);
  command.option("--all-targets", "every target of the app");
  addOptionFlags(command, "delete");
  command.option("-y, --yes", "do not ask first");
  addDetachFlag(command);
  examples(command, {
    "towline delete shop -t staging": "remove an app from one target",
    "towline delete shop -n shop --context kind-dev --yes": "remove an app that is in no config",
  });
  command.action((name: string | undefined, flags: Flags) =>
    withSession(command, terminal, async (session) => {
      const selection = await select(session, namesOf(name, flags), flags);
      requireDeliberate(selection, flags);
      if (!flags.yes) await confirm(`Delete ${selection.app} from ${selection.target.join(", ")}?`);
      if (!(await recallBeforeWriting(session, selection, flags))) return;
      await runAndReport(session, [submitting({ ...selection, ...optionsOf(flags, "delete") })], flags);
    }),
  );
}

async function select(session: Session, names: string[], flags: Flags): Promise<Selection> {
  if (!flags.file) return selectLanes(session, names.join(), flags);
  return (await import("../select/from-manifest.ts")).selectManifestLane(session, flags.file, names, flags);
}

async function confirm(question: string): Promise<void> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) {
    throw new UsageError("There is no terminal to ask on. Give --yes to delete without asking.");
  }
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const closed = new Promise<string>((resolve) => prompt.once("close", () => resolve("")));
  const answer = await Promise.race([
    prompt.question(`${printable(question)} [y/N] `).catch(() => ""),
    closed,
  ]);
  prompt.close();
  if (!/^y(?:es)?$/i.test(answer.trim())) throw new Interrupted("Nothing was deleted.");
}
