import { readdir, rename } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { loopback } from "../../src/sandbox/ports.ts";
import { blobLua } from "../../src/store/blobs.ts";
import { Keyspace } from "../../src/store/redis/keyspace.ts";
import { Script } from "../../src/store/redis/script.ts";
import { until } from "../rig.ts";
import { type RedisNode, type SentinelGroup, startSentinelGroup } from "../sentinel.ts";

const dropBlobs = new Script(blobLua, "../bench/chaos/drop-blobs");

/** The append-only file is searched for secrets, so it keeps every command, uncompressed. */
export const journalSettings = ["appendonly yes", "auto-aof-rewrite-percentage 0", "rdbcompression no"];

/** What Redis was told in this span of time is gone. */
export interface Loss {
  since: number;
  until: number;
}

/** A primary, a replica and a sentinel, and the ways in which they fail. */
export class ReplicatedRedis {
  readonly losses: Loss[] = [];
  /** So that no command goes to a primary that is being replaced. */
  readonly #inTurn = pLimit(1);
  #primary: RedisNode;
  #replica: RedisNode;

  private constructor(
    readonly group: SentinelGroup,
    private readonly password: string,
  ) {
    [this.#primary, this.#replica] = group.servers;
  }

  static async start(program: string, password: string): Promise<ReplicatedRedis> {
    const settings = [...journalSettings, "appendfsync always"];
    // The sentinel acts only when told to. By itself it would take a restart or a busy machine for a failure, and
    // would not promote a replica that has been cut off for long.
    const group = await startSentinelGroup({ program, password, settings, downAfterMs: 600_000 });
    return new ReplicatedRedis(group, password);
  }

  get #keyspace(): Keyspace {
    return new Keyspace(this.#primary.client, "towline");
  }

  /** With SIGKILL. It loses nothing. */
  restart(outageMs: number): Promise<void> {
    return this.#inTurn(async () => {
      await this.#primary.kill();
      await sleep(outageMs);
      await this.#primary.start();
      await this.#primary.until(async () => (await this.#primary.client.ping()) === "PONG");
    });
  }

  flush(): Promise<void> {
    return this.#inTurn(async () => {
      await this.#primary.client.flushall();
      this.losses.push({ since: 0, until: Date.now() });
    });
  }

  /** Lets the replica catch up, and then hear no more. Gives the time up to which it has everything. */
  cutReplicaOff(): Promise<number> {
    return this.#inTurn(async () => {
      const [primary, replica] = [this.#primary.client, this.#replica.client];
      const since = Date.now();
      await primary.set("chaos-mark", since);
      await this.#replica.until(async () => (await replica.get("chaos-mark")) === `${since}`);
      await replica.config("SET", "masterauth", "cut-off");
      await replica.call("CLIENT", "KILL", "TYPE", "master");
      return since;
    });
  }

  /** Kills the primary, and has the replica promoted. Gives the app of each deploy that is unfinished there, by id. */
  failOver(cutOffAt: number): Promise<Map<string, string>> {
    return this.#inTurn(async () => {
      const [former, promoted] = [this.#primary, this.#replica];
      await former.kill();
      this.losses.push({ since: cutOffAt, until: Date.now() });
      [this.#primary, this.#replica] = [promoted, former];
      const unfinished = await this.#unfinished();
      await promoted.client.config("SET", "masterauth", this.password);
      await until("the sentinel to promote the replica", async () => {
        if ((await this.group.roles()).primary === promoted) return true;
        // It refuses while a failover is under way, and until it has heard from the replica.
        await this.group.sentinels[0].client.call("SENTINEL", "FAILOVER", "main").catch(() => {});
        return false;
      });

      // As a replica, it would overwrite the file.
      const journal = join(former.directory, "appendonlydir");
      await rename(journal, `${journal}-${cutOffAt}`);
      await former.start();
      await former.client.replicaof(loopback, promoted.port);
      await former.client.config("REWRITE");
      return unfinished;
    });
  }

  /** The append-only files of each primary that there has been. */
  async journals(): Promise<string[]> {
    const all = await Promise.all(this.group.servers.map(journalsOf));
    return all.flat().filter((file) => !file.startsWith(join(this.#replica.directory, "appendonlydir/")));
  }

  dropBlobs(): Promise<unknown> {
    return this.#inTurn(() => this.#keyspace.run(dropBlobs));
  }

  /** The number of the claim under which a worker is running this stage of the deploy, if one is. */
  claimOn(deploy: string, stage: string): Promise<string | undefined> {
    return this.#inTurn(async () => {
      const key = this.#keyspace.key("deploy", deploy);
      const [running, current, claim] = await this.#primary.client.hmget(key, "running", "stage", "claim");
      return (running && current === stage && claim) || undefined;
    });
  }

  async #unfinished(): Promise<Map<string, string>> {
    const keyspace = this.#keyspace;
    const ids = await keyspace.redis.zrange(keyspace.key("unfinished"), "0", "-1");
    const withApp = async (id: string): Promise<[string, string]> => {
      const terms = await keyspace.redis.hget(keyspace.key("deploy", id), "terms");
      return [id, JSON.parse(terms ?? "{}").app];
    };
    return new Map(await Promise.all(ids.map(withApp)));
  }
}

export async function journalsOf({ directory }: RedisNode): Promise<string[]> {
  const names = await readdir(directory, { recursive: true });
  return names.filter((name) => name.includes("/appendonly.aof")).map((name) => join(directory, name));
}
