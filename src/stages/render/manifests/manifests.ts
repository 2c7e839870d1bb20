import { documentsForArgoCd } from "../../../formats/manifests/argocd-directory.ts";
import { fileFilter, isManifestFile } from "../../../formats/manifests/files.ts";
import type { SourceDocument } from "../../../formats/manifests/manifest.ts";
import { definesApps } from "../../../formats/manifests/tool-configs.ts";
import { yamlDocuments } from "../../../formats/yaml/yaml.ts";
import { PermanentError } from "../../../model/errors.ts";
import type { FileSet } from "../../../model/file-set.ts";
import { sourcePath } from "../paths.ts";
import type { Renderer } from "../renderer.ts";
import { moduleParts } from "./module-parts.ts";

export const manifests: Renderer<"manifests"> = async ({ install, recipe, context }) => {
  const { allowEmpty } = context.deploy.options;
  return {
    // A render that had to be allowed must not be found by a deploy that does not allow it.
    key: allowEmpty || null,
    *documents(files): Generator<SourceDocument> {
      const isChosen = fileFilter(recipe);
      const documentsIn = recipe.rules === "argocd" ? documentsForArgoCd : yamlDocuments;
      const found = recipe.paths.flatMap((path) => {
        const entries = filesAt(files, sourcePath(install.path, path), isChosen);
        // Under Argo CD such a directory is no fault. Apply still refuses to empty an app unasked.
        if (entries.length > 0 || allowEmpty || recipe.rules === "argocd") return entries;
        throw new PermanentError(
          `"${sourcePath(install.path, path)}" holds no .yaml, .yml or .json file. Check the install's paths or, if that is meant, deploy with --allow-empty.`,
        );
      });
      // A file that two paths cover is read once.
      for (const [file, content] of new Map(found)) {
        for (const { value, line } of documentsIn(content, file)) {
          if (definesApps(value, file)) continue;
          const document = { value, origin: { file, line } };
          yield* recipe.part ? moduleParts[recipe.part](document) : [document];
        }
      }
    },
  };
};

/** The file of that name, or the chosen manifests below that directory, sorted. */
function filesAt(
  files: FileSet,
  path: string,
  isChosen: (path: string) => boolean,
): [file: string, content: Buffer][] {
  const content = files.get(path);
  if (content) return [[path, content]];
  const prefix = path === "." ? "" : `${path}/`;
  const found = [...files].filter(
    ([file]) => file.startsWith(prefix) && isManifestFile(file) && isChosen(file.slice(prefix.length)),
  );
  return found.sort(([a], [b]) => (a < b ? -1 : 1));
}
