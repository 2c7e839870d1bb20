import type { SourceDocument } from "../../formats/manifest.ts";
import { isManifestFile } from "../../formats/manifest-files.ts";
import { yamlDocuments } from "../../formats/yaml.ts";
import { PermanentError } from "../../model/errors.ts";
import type { FileSet } from "../../model/file-set.ts";
import { moduleParts } from "./module-parts.ts";
import { sourcePath } from "./paths.ts";
import type { Renderer } from "./renderer.ts";

export const manifests: Renderer<"manifests"> = async ({ install, recipe }) => ({
  key: null,
  *documents(files): Generator<SourceDocument> {
    // A file that two paths cover is read once.
    const chosen = new Map(recipe.paths.flatMap((path) => filesAt(files, sourcePath(install.path, path))));
    for (const [file, content] of chosen) {
      for (const { value, line } of yamlDocuments(content, file)) {
        const document = { value, origin: { file, line } };
        yield* recipe.part ? moduleParts[recipe.part](document) : [document];
      }
    }
  },
});

/** The file of that name, or the manifests anywhere below that directory, sorted. */
export function filesAt(files: FileSet, path: string): [file: string, content: Buffer][] {
  const content = files.get(path);
  if (content) return [[path, content]];
  const prefix = path === "." ? "" : `${path}/`;
  const found = [...files].filter(([file]) => file.startsWith(prefix) && isManifestFile(file));
  if (found.length > 0) return found.sort(([a], [b]) => (a < b ? -1 : 1));
  throw new PermanentError(
    `"${path}" is neither a file nor a directory with .yaml, .yml or .json files. Check the install's paths.`,
  );
}
