import type { Command } from "commander";
import { writeYaml } from "../formats/yaml.ts";
import type { SeenImage } from "../model/images.ts";
import { parseJson, stringifyJson } from "../model/json.ts";
import { type AppFlags, addAppFlags, addContentFlags, type ContentFlags, contentOptions } from "./flags.ts";
import { runForResult } from "./follow.ts";
import { examples } from "./help.ts";
import type { Terminal } from "./output/terminal.ts";
import { selectOneLane } from "./select-apps.ts";
import { withSession } from "./session.ts";

interface Flags extends AppFlags, ContentFlags {
  simple?: boolean;
}

export function define(command: Command, terminal: Terminal): void {
  command.argument("[app]", "an app from the config, or a name for the app in --from");
  addAppFlags(command);
  addContentFlags(command);
  command
    .optionsGroup("How:")
    .option("--simple", "list only each image and its result")
    .option("--offline", "ask no cluster, and so ignore what is deployed");
  examples(command, {
    "towline images shop -t staging": "see each image, where it is used and why it was chosen",
    "towline images shop -t staging --simple > images.yaml": "save them for --fixed-images-file",
  });
  command.action((name: string | undefined, flags: Flags) =>
    withSession(command, terminal, async (session) => {
      const options = { ...(await contentOptions(flags)), simple: flags.simple, offline: flags.offline };
      const selection = await selectOneLane(session, name, flags);
      const deploy = await runForResult(session, { ...selection, ...options, kind: "images" });
      if (!deploy) return;
      const report = { images: flags.simple ? simplify(deploy.images) : deploy.images };
      terminal.result(report);
      terminal.printVerbatim(writeYaml(parseJson(stringifyJson(report))));
    }),
  );
}

function simplify(images: readonly SeenImage[]): Pick<SeenImage, "image" | "resultImage">[] {
  const distinct = new Map(
    images.map(({ image, resultImage }) => [`${image} ${resultImage}`, { image, resultImage }]),
  );
  return [...distinct.values()];
}
