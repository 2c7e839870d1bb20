import type { Command } from "commander";
import { writeYaml } from "../../formats/yaml/yaml.ts";
import type { FixedImage, SeenImage } from "../../model/images.ts";
import { parseJson, stringifyJson } from "../../model/json.ts";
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
import { runForResult } from "../follow/follow.ts";
import type { Terminal } from "../output/terminal.ts";
import { selectOneLane } from "../select/apps.ts";
import { withSession } from "../session/session.ts";

type Flags = AppFlags & ContentFlags & RequestOptions;

export function define(command: Command, terminal: Terminal): void {
  command.argument("[app]", "an app from the config, or a name for the app in --from");
  addAppFlags(command);
  addContentFlags(command);
  addOptionFlags(command, "images");
  examples(command, {
    "towline images shop -t staging": "see each image, where it is used and why it was chosen",
    "towline images shop -t staging > images.yaml": "save them for --fixed-images-file",
  });
  command.action((name: string | undefined, flags: Flags) =>
    withSession(command, terminal, async (session) => {
      const options = { ...(await contentOptions(flags)), ...optionsOf(flags, "images") };
      const selection = await selectOneLane(session, name, flags);
      const deploy = await runForResult(session, { ...selection, ...options });
      if (!deploy) return;
      const report = { images: flags.simple ? simplify(deploy.images, terminal) : deploy.images };
      terminal.result(report);
      terminal.printVerbatim(writeYaml(parseJson(stringifyJson(report))));
    }),
  );
}

/** As fixed images, entries without a scope cannot keep two versions of one image apart. */
function simplify(images: readonly SeenImage[], terminal: Terminal): FixedImage[] {
  const results = new Map<string, Set<string>>();
  for (const { image, resultImage } of images)
    results.set(image, (results.get(image) ?? new Set<string>()).add(resultImage));
  return [...results].flatMap(([image, distinct]) => {
    if (distinct.size > 1) {
      terminal.warn(
        `${image} has ${distinct.size} results. As a fixed-images file, this report would put the last one everywhere: leave out --simple.`,
      );
    }
    return [...distinct].sort().map((resultImage) => ({ image, resultImage }));
  });
}
