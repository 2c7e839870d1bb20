import type { Command } from "commander";
import { writeYaml } from "../../formats/yaml/yaml.ts";
import { stringifyJson } from "../../model/json.ts";
import type { RequestOptions } from "../../model/options.ts";
import {
  type AppFlags,
  addAppFlags,
  addContentFlags,
  type ContentFlags,
  contentOptions,
  text,
} from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import { addOptionFlags, optionsOf } from "../flags/options.ts";
import { runForResult } from "../follow/follow.ts";
import type { Terminal } from "../output/terminal.ts";
import { count } from "../output/text.ts";
import { writeWhole } from "../output/write-whole.ts";
import { selectOneLane } from "../select/apps.ts";
import { withSession } from "../session/session.ts";

type Flags = AppFlags & ContentFlags & RequestOptions & { output?: string };

export function define(command: Command, terminal: Terminal): void {
  command
    .description("Print an app's final objects as YAML, Secrets included. With --json, as a v1 List.")
    .argument("[app]", "an app from the config, or a name for the app in --from");
  addAppFlags(command);
  addContentFlags(command);
  addOptionFlags(command, "render");
  command.option("-o, --output <file>", "write to this file, which is replaced only on success", text);
  examples(command, {
    "towline render shop -t staging": "print what a deploy would send",
    "towline render shop --from ./deploy --offline -o shop.yaml":
      "render a directory with no config and no cluster",
  });
  command.action((name: string | undefined, flags: Flags) =>
    withSession(command, terminal, async (session) => {
      const options = { ...(await contentOptions(flags)), ...optionsOf(flags, "render") };
      const selection = await selectOneLane(session, name, flags);
      const deploy = await runForResult(session, { ...selection, ...options });
      if (!deploy) return;
      const items = await (await session.client()).objects(deploy.id);
      const list = { apiVersion: "v1", kind: "List", items };
      const yaml = terminal.json ? "" : items.map((item) => writeYaml(item)).join("---\n");
      terminal.result(list);
      if (flags.output === undefined || flags.output === "-") return terminal.printVerbatim(yaml);
      await writeWhole(flags.output, terminal.json ? `${stringifyJson(list, 2)}\n` : yaml);
      terminal.note(`Wrote ${count(items.length, "object")} to ${flags.output}.`);
    }),
  );
}
