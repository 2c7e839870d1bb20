import { LRUCache } from "lru-cache";
import { readYaml } from "../../formats/yaml/yaml.ts";
import { sha256 } from "../../model/digest.ts";
import type { Json } from "../../model/json.ts";

const maxYamlCharacters = 8 * 2 ** 20;

/** A build prints every object, however few have changed, and parsing them costs as much as building them. */
export class ParsedOutput {
  readonly #recent = new LRUCache<string, Json[]>({ maxSize: maxYamlCharacters });

  /** The values are shared between renders: do not change them. */
  *values(output: Buffer, name: string): Generator<Json> {
    for (const document of output.toString().split(/(?<=\n)(?=---\n)/)) {
      const digest = sha256(document);
      const values =
        this.#recent.get(digest) ?? readYaml(Buffer.from(document), name).map(({ value }) => value);
      this.#recent.set(digest, values, { size: document.length + digest.length });
      yield* values;
    }
  }
}
