import { type Command, InvalidArgumentError } from "commander";
import { loadBundle } from "../../formats/olm/bundle.ts";
import { describeBundle } from "../../formats/olm/describe.ts";
import { validateBundle } from "../../formats/olm/validate.ts";
import { parseVersion } from "../../formats/olm/version-range.ts";
import { ExitStatus } from "../exit-status.ts";
import { text } from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import { descriptionLines, validationLines } from "../output/bundles.ts";
import type { Terminal } from "../output/terminal.ts";
import { readBundleFiles } from "../select/bundle-files.ts";

const where = "a directory, or an image with its tag or digest";

export function define(command: Command, terminal: Terminal): void {
  command.description("Read an OLM bundle. It needs no Redis and no cluster.");
  examples(command, {
    "towline bundle inspect quay.io/acme/operator-bundle:v1.2.0": "see what an operator provides and needs",
    "towline bundle validate ./bundle": "list every problem of a bundle",
  });
  defineInspect(command.command("inspect"), terminal);
  defineValidate(command.command("validate"), terminal);
}

function defineInspect(command: Command, terminal: Terminal): void {
  command
    .description("Print a bundle's versions, APIs, images, dependencies and objects.")
    .argument("<bundle>", where, text)
    .option(
      "--bundle-version <version>",
      "report this version in place of the bundle's own",
      semanticVersion,
    );
  examples(command, {
    "towline bundle inspect ./bundle --json | jq -r '.images[]'": "list the images to mirror",
  });
  command.action(async (location: string, flags: { bundleVersion?: string }) => {
    const { files, image } = await readBundleFiles(location, command, terminal);
    const description = describeBundle(loadBundle(files, "."), { image, version: flags.bundleVersion });
    terminal.result(description, descriptionLines(description));
  });
}

function defineValidate(command: Command, terminal: Terminal): void {
  command
    .description("List every problem of a bundle. Exits with 1 if it has any.")
    .argument("<bundle>", where, text);
  examples(command, { "towline bundle validate ./bundle": "check a bundle before it is published" });
  command.action(async (location: string) => {
    const { files } = await readBundleFiles(location, command, terminal);
    const validation = validateBundle(files, ".");
    const { problems, obstacles } = validation;
    const valid = problems.length === 0;
    terminal.result({ valid, problems, warnings: obstacles }, validationLines(location, validation));
    if (!valid) terminal.status = ExitStatus.failed;
  });
}

function semanticVersion(value: string): string {
  if (!parseVersion(value)) throw new InvalidArgumentError("It must be a semantic version, such as 1.2.0.");
  return value;
}
