import { posix } from "node:path";
import { isManifestFile } from "../../../formats/manifests/files.ts";
import { readManifests } from "../../../formats/manifests/manifest.ts";
import { yamlDocuments } from "../../../formats/yaml/yaml.ts";
import { messageOf } from "../../../model/errors.ts";
import type { FileSet } from "../../../model/file-set.ts";
import type { SecretMask } from "../../../model/secret-mask.ts";

export interface KustomizeFailure {
  stderr: string;
  /** The temporary directory that held the files. */
  root: string;
  /** What was being built. */
  directory: string;
  files: FileSet;
}

const maxLength = 500;

/** Applied in order to Kustomize's message. */
const rewrites: readonly (readonly [RegExp, string])[] = [
  // Quotations of the input, which may be a secret that no mask knows because it does not parse.
  [/ with config: `.*`:/s, ":"],
  [/unmarshal errors:\n\s*|Failed to read kustomization file under .*:\n/, ""],
  [/evalsymlink failure on '[^'\n]*(?:[\n{]|: ).*/s, "an inline patch is not valid YAML"],
  [/\n.*/s, ""],
  [/(?: from)? \[patch: ".*/, ""],
  [/literal sources \[.*\]: invalid literal source .*/, "a literal is not of the form key=value"],
  [/literal sources \[.*\]/, "literals"],
  [/line \[[\d ]*\] has invalid utf8 bytes.*/, "a line is not UTF-8"],
  [/(!!\w+) `.*`/, "$1"],
  [/anchor '.*'/, "anchor"],
  [/(?:: node contents:| in object \{|(?<=invalid map key):).*/, ""],
  // Kustomize's second attempt, which reads a file as a directory, and the wrappers of each level.
  [/': must build at directory.*/, ""],
  [/accumulation err='[^=]*must resolve to a file': /g, ""],
  [/accumulating (?:resources|components): |accumulation err='|MalformedYAMLError: /g, ""],
  [/accumulating resources from '(.*?)': evalsymlink failure.*/, 'it lists "$1", which does not exist'],
  [/evalsymlink failure on '(.*?)'.*/, '"$1" does not exist'],
  [/accumulating resources from '(.*?)'/g, "$1"],
  [/map\[string\]interface \{\}.*?: (?=yaml:)| ?&\{0x.*?\}/g, ""],
  [/id resid\.ResId\{.*Kind:"(.*?)".*Name:"(.*?)".*?\}/, "$1 $2"],
  [/(\w+)\.v\w+\.(?:\[noGrp\]|[\w.-]+)\/([\w.:-]+)\.\[noNs\]/g, "$1 $2"],
  [/; failed to find unique target.*/, ""],
];

/** What failed and where, without temporary paths, quoted input or secret values. */
export function explainFailure(failure: KustomizeFailure, secrets: SecretMask): string {
  const { stderr, root, directory, files } = failure;
  const message = stderr
    .replace(/^(?:# Warning: .*\n)*(?:error: )?/i, "")
    .replaceAll(`${root}/`, "")
    .replaceAll(root, ".");
  // Each level of bases and components wraps the error of the level below.
  const innermost = /^.*(?:accumulation of|make target for) path '(.*?)': /.exec(message);
  const where = innermost?.[1] ?? directory;
  const cause = message.slice(innermost?.[0].length ?? 0);
  const unreadable = findUnreadable(cause, where, files);
  if (unreadable) return secrets.hide(unreadable);
  // Masked before it is cut, or part of a value could be left.
  const short = secrets.hide(rewrites.reduce((text, [pattern, by]) => text.replace(pattern, by), cause));
  const what = short.length > maxLength ? `${short.slice(0, maxLength)}…` : short;
  return `Kustomize cannot build ${where}: ${what || "it ended without a message"}.`;
}

/** Kustomize counts lines from the start of a document, and often names no file; our own reader does better. */
function findUnreadable(cause: string, directory: string, files: FileSet): string | undefined {
  if (!/yaml: |missing (?:Resource|metadata|kind)/.test(cause)) return undefined;
  const listed = /resources from '(.*?)'/.exec(cause)?.[1];
  const resource = listed && posix.join(directory, listed);
  try {
    for (const [file, content] of files) {
      if (resource ? file !== resource : !isManifestFile(file)) continue;
      for (const { value, line } of yamlDocuments(content, file)) {
        if (resource) readManifests({ value, origin: { file, line } });
      }
    }
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}
