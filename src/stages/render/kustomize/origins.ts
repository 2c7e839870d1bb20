import { isManifestFile } from "../../../formats/manifests/files.ts";
import type { SourceDocument } from "../../../formats/manifests/manifest.ts";
import type { FileSet } from "../../../model/file-set.ts";
import { type Json, stringAt } from "../../../model/json.ts";

const kindField = /^kind: +["']?(\w+)/m;
const metadataBlock = /^metadata:.*(?:\r?\n(?:[ #].*)?)*/m;

/**
 * Where built objects were written, for messages only. Kustomize can say so itself, but only by editing
 * the kustomization and annotating the objects. So the files are skimmed, unparsed, for kinds and names.
 */
export class OriginIndex {
  /** `null` where several documents, such as a resource and its patch, have one kind and name. */
  readonly #places = new Map<string, { file: string; line: number } | null>();

  constructor(files: FileSet) {
    for (const [file, content] of files) {
      if (!isManifestFile(file)) continue;
      let line = 1;
      for (const section of content.toString().split(/(?<=\n)(?=---)/)) {
        const key = `${kindField.exec(section)?.[1]}/${nameIn(section)}`;
        const lines = section.split("\n");
        const start = line + lines.findIndex((text) => /^\ufeff?\w/.test(text));
        this.#places.set(key, this.#places.has(key) ? null : { file, line: start });
        line += lines.length - 1;
      }
    }
  }

  /** The one document of that kind and name if there is one, else the directory that was built. */
  find(object: Json, directory: string): SourceDocument["origin"] {
    const place = this.#places.get(`${stringAt(object, ["kind"])}/${stringAt(object, ["metadata", "name"])}`);
    return place ? { ...place, builtIn: directory } : { file: directory };
  }
}

function nameIn(section: string): string | undefined {
  const block = metadataBlock.exec(section)?.[0] ?? "";
  const indent = /^ +(?=\w)/m.exec(block)?.[0] ?? " ";
  return new RegExp(`^(?:${indent}|metadata: *\\{ *)name: +["']?([\\w.:-]+)`, "m").exec(block)?.[1];
}
