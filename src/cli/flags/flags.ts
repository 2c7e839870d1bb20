import { readFile } from "node:fs/promises";
import { type Command, InvalidArgumentError } from "commander";
import type { z } from "zod";
import { LabelKey, LabelValue, Namespace } from "../../config/schema/names.ts";
import { parseFixedImage, readBuildArtifacts, readFixedImages } from "../../formats/images/flags.ts";
import { messageOf, UsageError } from "../../model/errors.ts";
import type { RequestOptions } from "../../model/options.ts";

export interface KubeconfigFlags {
  kubeconfig?: string;
  context?: string;
}

/** Where an app runs, as far as the config does not say. */
export interface PlaceFlags extends KubeconfigFlags {
  target?: string[];
  cluster?: string;
  namespace?: string;
  allTargets?: boolean;
}

export interface AppFlags extends PlaceFlags {
  from?: string;
  /** A Kyma Manifest. */
  file?: string;
  waitState?: boolean;
  path?: string;
  values?: string[];
  set?: string[];
  ref?: string;
  all?: boolean;
  offline?: boolean;
}

export interface ContentFlags extends Pick<RequestOptions, "ref" | "promote" | "offline" | "kubeVersion"> {
  label?: string[];
  fixedImage?: string[];
  fixedImagesFile?: string[];
  buildArtifacts?: string[];
}

/** An empty value is mostly a shell variable that was not set, and must not pass for "none given". */
export function text(value: string): string {
  if (value.trim() === "") throw new InvalidArgumentError("It must not be empty.");
  return value;
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, text(value)];
}

export function positiveInteger(value: string): number {
  if (!/^[1-9]\d{0,8}$/.test(value)) throw new InvalidArgumentError("It must be a whole number, at least 1.");
  return Number(value);
}

export function checked(schema: z.ZodType, value: string): string {
  const [issue] = schema.safeParse(value).error?.issues ?? [];
  if (issue) throw new UsageError(`${JSON.stringify(value)} ${issue.message}`);
  return value;
}

export function addTargetFlag(command: Command): void {
  command.option("-t, --target <name>", "only this target, where * is any text; repeatable", repeated);
}

export function addKubeconfigFlags(command: Command): void {
  command
    .option("--kubeconfig <file>", "the kubeconfig to use (embedded Redis only)", text)
    .option("--context <name>", "the kubeconfig context to use (embedded Redis only)", text);
}

export function addPlaceFlags(command: Command): void {
  addTargetFlag(command.optionsGroup("Where:"));
  command
    .option("-n, --namespace <name>", "the namespace of an app that is in no config", (value) =>
      checked(Namespace, value),
    )
    .option("--cluster <name>", "a cluster from the config", text);
  addKubeconfigFlags(command);
}

export function addManifestFlag(command: Command): void {
  command
    .optionsGroup("What:")
    .option("-f, --file <file>", "a Kyma Manifest, which lives on --cluster", text);
}

export function addAppFlags(command: Command): void {
  command
    .optionsGroup("What:")
    .option(
      "--from <source>",
      "a directory, git URL or oci:// reference, for an app that is in no config",
      text,
    )
    .option("--path <directory>", "the app's directory within --from", text)
    .option("--values <file>", "values for the chart in --from; repeatable", repeated)
    .option("--set <key=value>", "a value for the chart in --from, as for helm; repeatable", repeated)
    .option("--ref <ref>", "a branch, tag, commit or digest, for this run only", text);
  addManifestFlag(command);
  addPlaceFlags(command);
}

export function addContentFlags(command: Command): void {
  command
    .optionsGroup("What:")
    .option("--label <key=value>", "add a label to objects and pod templates; repeatable", repeated)
    .optionsGroup("Images:")
    .option("-F, --fixed-image <image=result>", "image[:namespace[:Kind/name[:container]]]=result", repeated)
    .option("--fixed-images-file <file>", "fixed images, such as a report of towline images", repeated)
    .option("--build-artifacts <file>", "images that Skaffold built (its --file-output)", repeated);
}

/** The request's fields for the flags of `addContentFlags`. */
export async function contentOptions(flags: ContentFlags): Promise<RequestOptions> {
  if (flags.ref && flags.promote)
    throw new UsageError("--ref and --promote both choose the revision. Give one.");
  if (flags.kubeVersion && !flags.offline)
    throw new UsageError("--kube-version goes with --offline. A cluster tells its own.");
  const fixedImages = [
    ...(await readEach(flags.fixedImagesFile, readFixedImages)),
    ...(flags.fixedImage ?? []).map(parseFixedImage),
  ];
  const builds = await readEach(flags.buildArtifacts, readBuildArtifacts);
  return {
    ref: flags.ref,
    labels: flags.label && Object.fromEntries(flags.label.map(parseLabel)),
    fixedImages: fixedImages.length > 0 ? fixedImages : undefined,
    builds: builds.length > 0 ? builds : undefined,
  };
}

function parseLabel(label: string): [string, string] {
  const equals = label.indexOf("=");
  if (equals < 0) throw new UsageError(`--label takes KEY=VALUE, and ${JSON.stringify(label)} has no "=".`);
  return [checked(LabelKey, label.slice(0, equals)), checked(LabelValue, label.slice(equals + 1))];
}

async function readEach<T>(
  files: string[] = [],
  read: (bytes: Uint8Array, file: string) => T[],
): Promise<T[]> {
  const entries = files.map(async (file) => {
    const bytes = await readFile(file).catch((error: unknown) => {
      throw new UsageError(`Cannot read ${file}: ${messageOf(error)}.`);
    });
    return read(bytes, file);
  });
  return (await Promise.all(entries)).flat();
}
