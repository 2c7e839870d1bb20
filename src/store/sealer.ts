import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes } from "node:crypto";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { sha256 } from "../model/digest.ts";
import { PermanentError } from "../model/errors.ts";
import { parseJson, stringifyJson } from "../model/json.ts";

/** The first byte of everything sealed. An encrypted value goes on: key id, nonce, tag, ciphertext. */
const Format = { plain: 1, encrypted: 2 } as const;
const [nonceAt, tagAt, ciphertextAt] = [5, 17, 33];

interface Key {
  id: Buffer;
  cipher: Buffer;
  digest: Buffer;
}

function deriveKey(secret: string): Key {
  const derive = (purpose: string, length: number): Buffer =>
    Buffer.from(hkdfSync("sha256", secret, "towline", purpose, length));
  return { id: derive("id", 4), cipher: derive("cipher", 32), digest: derive("digest", 32) };
}

/** Compresses what goes into Redis and, given keys, encrypts it with the first. Any of them opens it. */
export class Sealer {
  #keys: Key[];

  constructor(secrets: readonly string[]) {
    this.#keys = secrets.map(deriveKey);
  }

  rekey(secrets: readonly string[]): void {
    this.#keys = secrets.map(deriveKey);
  }

  /** Keyed when there is a key, so that a digest does not confirm a guess at its content. */
  digest(content: string | Uint8Array): string {
    const [key] = this.#keys;
    return key ? createHmac("sha256", key.digest).update(content).digest("hex") : sha256(content);
  }

  seal(content: string | Uint8Array): Buffer {
    const compressed = deflateRawSync(content, { level: 3 });
    const [key] = this.#keys;
    if (!key) return Buffer.concat([Buffer.of(Format.plain), compressed]);
    const nonce = randomBytes(tagAt - nonceAt);
    const cipher = createCipheriv("aes-256-gcm", key.cipher, nonce);
    const ciphertext = Buffer.concat([cipher.update(compressed), cipher.final()]);
    return Buffer.concat([Buffer.of(Format.encrypted), key.id, nonce, cipher.getAuthTag(), ciphertext]);
  }

  /** Whether opening it proves that someone with a key has sealed it. */
  authenticates(sealed: Buffer): boolean {
    return sealed[0] === Format.encrypted;
  }

  lacksKeyOf(sealed: Buffer): boolean {
    return this.authenticates(sealed) && !this.#keys.some(({ id }) => id.equals(sealed.subarray(1, nonceAt)));
  }

  /** Throws a `RangeError` for content beyond `maxOutputLength` bytes. */
  open(sealed: Buffer, maxOutputLength?: number): Buffer {
    if (sealed[0] === Format.plain) return inflateRawSync(sealed.subarray(1), { maxOutputLength });
    if (sealed[0] !== Format.encrypted) {
      throw new PermanentError("Redis holds data from a newer Towline. Upgrade this process.");
    }
    const key = this.#keys.find(({ id }) => id.equals(sealed.subarray(1, nonceAt)));
    if (!key) {
      throw new PermanentError(
        "Redis holds data encrypted with a key that this process lacks. Add that key to encryptionKey.",
      );
    }
    const decipher = createDecipheriv("aes-256-gcm", key.cipher, sealed.subarray(nonceAt, tagAt));
    decipher.setAuthTag(sealed.subarray(tagAt, ciphertextAt));
    return inflateRawSync(Buffer.concat([decipher.update(sealed.subarray(ciphertextAt)), decipher.final()]), {
      maxOutputLength,
    });
  }

  sealJson(value: unknown): Buffer {
    return this.seal(stringifyJson(value));
  }

  openJson(sealed: Buffer): unknown {
    return parseJson(this.open(sealed).toString());
  }
}
