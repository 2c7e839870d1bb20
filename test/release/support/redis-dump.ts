import { isUtf8 } from "node:buffer";
import { createCipheriv, createDecipheriv, hkdfSync, randomBytes } from "node:crypto";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import type { Redis } from "ioredis";

type Value = string | { base64: string };
type Fields = Record<string, Value>;
type Content =
  | { string: Value }
  | { hash: Fields }
  | { list: string[] }
  | { set: string[] }
  | { zset: Record<string, string> }
  | { stream: Record<string, Fields> };
export type Dump = Record<string, Content & { ttlMs?: number }>;

function encode(bytes: Buffer): Value {
  const isText = isUtf8(bytes) && (bytes[0] ?? 32) >= 32;
  return isText ? bytes.toString() : { base64: bytes.toString("base64") };
}

function pairs<T, V>(flat: T[], convert: (value: T) => V) {
  return Object.fromEntries(
    flat.flatMap((value, at) => (at % 2 ? [[String(flat[at - 1]), convert(value)]] : [])),
  );
}

async function read(redis: Redis, key: string): Promise<Content> {
  const type = await redis.type(key);
  const call = async <T = Buffer>(name: string, ...args: string[]) =>
    (await redis.callBuffer(name, key, ...args)) as T[];
  if (type === "string") return { string: encode((await redis.getBuffer(key)) ?? Buffer.of()) };
  if (type === "hash")
    return { hash: pairs(Object.entries(await redis.hgetallBuffer(key)).flat() as Buffer[], encode) };
  if (type === "list") return { list: await redis.lrange(key, 0, -1) };
  if (type === "set") return { set: (await redis.smembers(key)).sort() };
  if (type === "zset") return { zset: pairs((await call("zrange", "0", "-1", "WITHSCORES")).flat(), String) };
  if (type !== "stream") throw new Error(`${key} is of type ${type}, which a dump cannot hold.`);
  const entries = await call<[Buffer, Buffer[]]>("xrange", "-", "+");
  return { stream: Object.fromEntries(entries.map(([id, fields]) => [String(id), pairs(fields, encode)])) };
}

export async function dumpRedis(redis: Redis): Promise<Dump> {
  const dump: Dump = {};
  for (const key of (await redis.keys("*")).sort()) {
    // BullMQ's event streams are large, and it rebuilds them.
    if (/:queues:.*:events$/.test(key)) continue;
    const ttlMs = await redis.pttl(key);
    // A lease or a lock this short would have lapsed during any upgrade.
    if (ttlMs !== -1 && ttlMs < 30_000) continue;
    dump[key] = { ...(await read(redis, key)), ...(ttlMs > 0 && { ttlMs }) };
  }
  return dump;
}

/** Format 1's seal, written out here so that a change to the product's cannot change a fixture. */
export function sealOf(secret = "") {
  const derive = (purpose: string, length: number) =>
    Buffer.from(hkdfSync("sha256", secret, "towline", purpose, length));
  return {
    open(sealed: Buffer) {
      if (sealed[0] === 1) return inflateRawSync(sealed.subarray(1)).toString();
      const decipher = createDecipheriv("aes-256-gcm", derive("cipher", 32), sealed.subarray(5, 17));
      decipher.setAuthTag(sealed.subarray(17, 33));
      return inflateRawSync(
        Buffer.concat([decipher.update(sealed.subarray(33)), decipher.final()]),
      ).toString();
    },
    close(text: string) {
      if (!secret) return Buffer.concat([Buffer.of(1), deflateRawSync(text)]);
      const nonce = randomBytes(12);
      const cipher = createCipheriv("aes-256-gcm", derive("cipher", 32), nonce);
      const body = Buffer.concat([cipher.update(deflateRawSync(text)), cipher.final()]);
      return Buffer.concat([Buffer.of(2), derive("id", 4), nonce, cipher.getAuthTag(), body]);
    },
  };
}

export type Shift = (text: string) => string;

/** Moves the times in a text as if the recording had just ended, so that no timeout or age limit is passed. */
export function shiftFrom(recordedAt: string): Shift {
  const then = Date.parse(recordedAt);
  // Whole seconds, since Kubernetes keeps no less.
  const by = Math.floor((Date.now() - then) / 1000) * 1000;
  const isRecent = (ms: number) => Math.abs(ms - then) < 2 * 86_400_000;
  return (text) =>
    text
      .replace(/\b\d{13}\b/g, (ms) => (isRecent(Number(ms)) ? String(Number(ms) + by) : ms))
      // BullMQ scores a delayed job with its time × 4096.
      .replace(/\b\d{16}\b/g, (score) =>
        isRecent(Number(score) / 4096) ? String(BigInt(score) + BigInt(by) * 4096n) : score,
      )
      .replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{3})?Z/g, (time, fraction) => {
        const moved = new Date(Date.parse(time) + by).toISOString();
        return fraction ? moved : moved.replace(".000", "");
      });
}

export async function loadRedis(redis: Redis, dump: Dump, shift: Shift, secret?: string) {
  const seal = sealOf(secret);
  const decode = (value: Value, name?: string) => {
    if (typeof value === "string") return shift(value);
    const bytes = Buffer.from(value.base64, "base64");
    // A checkpoint holds the time at which its wait began. Other sealed values stay byte for byte.
    return name === "checkpoint" ? seal.close(shift(seal.open(bytes))) : bytes;
  };
  const flat = (fields: Fields) =>
    Object.entries(fields).flatMap(([name, value]) => [name, decode(value, name)]);
  const batch = redis.multi();
  for (const [name, entry] of Object.entries(dump)) {
    const key = shift(name);
    if ("string" in entry) batch.set(key, decode(entry.string));
    if ("hash" in entry) batch.hset(key, ...flat(entry.hash));
    if ("list" in entry) batch.rpush(key, ...entry.list);
    if ("set" in entry) batch.sadd(key, ...entry.set);
    if ("zset" in entry)
      batch.zadd(key, ...Object.entries(entry.zset).flatMap(([member, score]) => [shift(score), member]));
    if ("stream" in entry)
      for (const [id, fields] of Object.entries(entry.stream)) batch.xadd(key, shift(id), ...flat(fields));
    if (entry.ttlMs) batch.pexpire(key, entry.ttlMs);
  }
  for (const [error] of (await batch.exec()) ?? []) if (error) throw error;
}
