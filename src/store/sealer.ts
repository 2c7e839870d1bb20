import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from "node:crypto";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { sha256 } from "../model/digest.ts";
import { LostKeyError, PermanentError } from "../model/errors.ts";
import { parseJson, stringifyJson } from "../model/json.ts";

/** The first byte of everything sealed. An encrypted value goes on: key id, nonce, tag, ciphertext. */
const Format = { plain: 1, encrypted: 2 } as const;
const [nonceAt, tagAt, ciphertextAt] = [5, 17, 33];

interface Key {
  /** In hex. */
  id: string;
  cipher: Buffer;
  digest: Buffer;
}

function deriveKey(secret: string): Key {
  const derive = (purpose: string, length: number): Buffer =>
    Buffer.from(hkdfSync("sha256", secret, "towline", purpose, length));
  return { id: derive("id", 4).toString("hex"), cipher: derive("cipher", 32), digest: derive("digest", 32) };
}

export type Digest = (content: string | Uint8Array) => string;

function digestUnder(key: Buffer | undefined): Digest {
  return key ? (content) => createHmac("sha256", key).update(content).digest("hex") : sha256;
}

/** Compresses what goes into Redis and, given keys, encrypts it with the first. Any of them opens it. */
export class Sealer {
  #keys: Key[] = [];
  #keyIds: readonly string[] = [];
  #digestKey: Buffer | undefined;

  constructor(secrets: readonly string[]) {
    this.rekey(secrets);
  }

  /** Digests stay as they were, unless this sets the first key or takes away the last. */
  rekey(secrets: readonly string[]): void {
    this.#keys = [...new Set(secrets)].map(deriveKey);
    this.#keyIds = this.#keys.map(({ id }) => id);
    this.#digestKey = this.firstDigestKey && (this.#digestKey ?? this.firstDigestKey);
  }

  /** In the config's order. It is the same list until `rekey`. */
  get keyIds(): readonly string[] {
    return this.#keyIds;
  }

  /** What an installation begins with, and what the first release always uses. */
  get firstDigestKey(): Buffer | undefined {
    return this.#keys[0]?.digest;
  }

  digestWith(key: Buffer): void {
    this.#digestKey = key;
  }

  /** Keyed when there is a key, so that a digest does not confirm a guess at its content. */
  digest(content: string | Uint8Array): string {
    return digestUnder(this.#digestKey)(content);
  }

  /** How else a stored digest may have been made: before there was a key, or before one was agreed on. */
  get formerDigests(): Digest[] {
    const current = this.#digestKey;
    if (!current) return [];
    const others = this.#keys.map(({ digest }) => digest).filter((key) => !key.equals(current));
    return [...others, undefined].map(digestUnder);
  }

  /** Whether opening it proves that someone with a key has sealed it. */
  authenticates(sealed: Buffer): boolean {
    return sealed[0] === Format.encrypted;
  }

  seal(content: string | Uint8Array, keyId = this.#keyIds[0]): Buffer {
    return this.#encrypt(deflateRawSync(content, { level: 3 }), keyId);
  }

  /** Throws `LostKeyError` unless `canOpen`, and a `RangeError` for content beyond `maxOutputLength` bytes. */
  open(sealed: Buffer, maxOutputLength?: number): Buffer {
    return inflateRawSync(this.#decrypt(sealed), { maxOutputLength });
  }

  canOpen(sealed: Buffer): boolean {
    return sealed[0] !== Format.encrypted || this.#keyOf(sealed) !== undefined;
  }

  /** The same content under the first key. An encrypted value keeps its length. */
  reseal(sealed: Buffer): Buffer {
    return this.#encrypt(this.#decrypt(sealed), this.#keyIds[0]);
  }

  sealJson(value: unknown): Buffer {
    return this.seal(stringifyJson(value));
  }

  openJson(sealed: Buffer): unknown {
    return parseJson(this.open(sealed).toString());
  }

  #encrypt(compressed: Buffer, keyId: string | undefined): Buffer {
    const key = this.#keys.find(({ id }) => id === keyId);
    if (!key) return Buffer.concat([Buffer.of(Format.plain), compressed]);
    const nonce = randomBytes(tagAt - nonceAt);
    const cipher = createCipheriv("aes-256-gcm", key.cipher, nonce);
    const ciphertext = Buffer.concat([cipher.update(compressed), cipher.final()]);
    const id = Buffer.from(key.id, "hex");
    return Buffer.concat([Buffer.of(Format.encrypted), id, nonce, cipher.getAuthTag(), ciphertext]);
  }

  #decrypt(sealed: Buffer): Buffer {
    if (sealed[0] === Format.plain) return sealed.subarray(1);
    if (sealed[0] !== Format.encrypted) {
      throw new PermanentError("Redis holds data from a newer Towline. Upgrade this process.");
    }
    const key = this.#keyOf(sealed);
    if (!key) {
      throw new LostKeyError(
        "Redis holds data encrypted with a key that this process lacks. Add that key to encryptionKey.",
      );
    }
    const decipher = createDecipheriv("aes-256-gcm", key.cipher, sealed.subarray(nonceAt, tagAt));
    decipher.setAuthTag(sealed.subarray(tagAt, ciphertextAt));
    return Buffer.concat([decipher.update(sealed.subarray(ciphertextAt)), decipher.final()]);
  }

  #keyOf(sealed: Buffer): Key | undefined {
    const wanted = sealed.toString("hex", 1, nonceAt);
    return this.#keys.find(({ id }) => id === wanted);
  }
}
