import type { Redis } from "ioredis";
import { Blobs } from "./blobs.ts";
import { Cache } from "./cache.ts";
import { Leases } from "./leases.ts";
import { Keyspace } from "./redis/keyspace.ts";
import { Sealer } from "./sealer.ts";
import { Tallies } from "./tallies.ts";

export interface Store {
  keyspace: Keyspace;
  blobs: Blobs;
  leases: Leases;
  cache: Cache;
  tallies: Tallies;
}

export function createStore(redis: Redis, prefix: string, encryptionKeys: readonly string[] = []): Store {
  const keyspace = new Keyspace(redis, prefix);
  const blobs = new Blobs(keyspace, new Sealer(encryptionKeys));
  const leases = new Leases(keyspace);
  const tallies = new Tallies(keyspace);
  return { keyspace, blobs, leases, tallies, cache: new Cache(keyspace, blobs, leases, tallies) };
}
