import { sha256 } from "../model/digest.ts";
import { MissingBlobError } from "../model/errors.ts";
import type { FileSet } from "../model/file-set.ts";
import { type JsonMap, mapAt, parseJson, stringifyJson } from "../model/json.ts";
import type { BlobId, KubeObject } from "../model/object.ts";
import type { Blobs } from "./blobs.ts";

// A pack is one blob of named byte strings, sorted so that equal contents give equal ids.
// Each entry is the name's length and the content's (32 bits each), then the name and the content.

export function putFiles(blobs: Blobs, files: FileSet): Promise<BlobId> {
  const entries = [...files].sort(([a], [b]) => (a < b ? -1 : 1));
  const chunks = entries.flatMap(([name, content]) => {
    const lengths = Buffer.alloc(8);
    lengths.writeUInt32BE(Buffer.byteLength(name), 0);
    lengths.writeUInt32BE(content.length, 4);
    return [lengths, Buffer.from(name), content];
  });
  return blobs.put(Buffer.concat(chunks));
}

export async function getFiles(blobs: Blobs, id: BlobId): Promise<FileSet> {
  const pack = await blobs.get(id);
  const files = new Map<string, Buffer>();
  for (let at = 0; at < pack.length; ) {
    const contentAt = at + 8 + pack.readUInt32BE(at);
    const end = contentAt + pack.readUInt32BE(at + 4);
    files.set(pack.toString("utf8", at + 8, contentAt), pack.subarray(contentAt, end));
    at = end;
  }
  return files;
}

/** As a pack has it, which takes far less memory than the value may. */
export function encodeBody(body: JsonMap): Buffer {
  return Buffer.from(stringifyJson(body));
}

/** Stores the bodies of `items` in one pack, and gives each item the two fields that find its own. */
export async function putBodies<Item>(
  blobs: Blobs,
  items: readonly (readonly [item: Item, body: JsonMap | Buffer])[],
): Promise<(Item & Pick<KubeObject, "digest" | "body">)[]> {
  if (items.length === 0) return [];
  const encoded = items.map(([item, body]) => {
    const bytes = Buffer.isBuffer(body) ? body : encodeBody(body);
    return { item, bytes, digest: sha256(bytes) };
  });
  const body = await putFiles(blobs, new Map(encoded.map(({ digest, bytes }) => [digest, bytes])));
  return encoded.map(({ item, digest }) => ({ ...item, digest, body }));
}

/** Reads bodies, loading each pack once. Make one for a piece of work, and let it go afterwards. */
export class BodyReader {
  readonly #packs = new Map<BlobId, Promise<FileSet>>();

  constructor(private readonly blobs: Blobs) {}

  /** The body as stored, and so as its digest describes it. The caller may change it. */
  async stored(object: KubeObject): Promise<JsonMap> {
    const pack = this.#packs.get(object.body) ?? getFiles(this.blobs, object.body);
    this.#packs.set(object.body, pack);
    const bytes = (await pack).get(object.digest);
    const body = bytes && mapAt(parseJson(bytes.toString()), []);
    if (!body) throw new MissingBlobError("An object stored for this deploy is no longer in Redis.");
    return body;
  }

  /** The body in its identity's namespace. The caller may change it. */
  async read(object: KubeObject): Promise<JsonMap> {
    const body = await this.stored(object);
    const metadata = mapAt(body, ["metadata"]) ?? {};
    if (object.identity.namespace) metadata.namespace = object.identity.namespace;
    else delete metadata.namespace;
    return body;
  }
}
