import { statSync } from "node:fs";
import type { Command } from "commander";
import { loadConfig } from "../../config/load.ts";
import { UsageError } from "../../model/errors.ts";
import type { FileSet } from "../../model/file-set.ts";
import { parseImageReference } from "../../model/image-reference.ts";
import { bundle } from "../../sources/closures/bundle.ts";
import { Pack } from "../../sources/closures/pack.ts";
import { diskTree } from "../../sources/disk-tree.ts";
import { defaultLimits } from "../../sources/limits.ts";
import { SourceTree } from "../../sources/source-tree.ts";
import type { Terminal } from "../output/terminal.ts";

/** The files of the bundle that a command line names. `image` is absent for a directory. */
export async function readBundleFiles(
  location: string,
  command: Command,
  terminal: Terminal,
): Promise<{ files: FileSet; image?: string }> {
  const found = statSync(location, { throwIfNoEntry: false });
  if (found?.isDirectory()) return { files: await readDirectory(location) };
  if (found)
    throw new UsageError(`${location} is a file. Give the directory that holds manifests/ and metadata/.`);

  const image = location.replace(/^oci:\/\//, "");
  const reference = /^[./]/.test(image) ? undefined : parseImageReference(image);
  // A mistyped directory must not pass for a repository on Docker Hub.
  if (!reference || (image === location && !reference.tag && !reference.digest)) {
    throw new UsageError(
      `${location} is neither a directory that exists nor an image with a tag or digest, such as quay.io/acme/bundle:v1.`,
    );
  }
  const [config, { Registries }, { pullArtifact }] = await Promise.all([
    loadConfig(command.optsWithGlobals<{ config?: string }>().config),
    import("../../registry/client.ts"),
    import("../../registry/artifact.ts"),
  ]);
  const access = { config, secrets: terminal.secrets, signal: new AbortController().signal };
  const client = await new Registries().open(reference.repository, access);
  return { files: (await pullArtifact(client, reference, defaultLimits)).files, image };
}

async function readDirectory(directory: string): Promise<FileSet> {
  const pack = new Pack(defaultLimits);
  const walk = { tree: new SourceTree(diskTree(directory)), path: ".", pack, remotes: undefined };
  await bundle({ kind: "bundle", path: ".", watchNamespaces: [] }, walk);
  return pack.files;
}
