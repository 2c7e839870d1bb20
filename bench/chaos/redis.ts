import { join } from "node:path";
import { Redis } from "ioredis";
import { Daemon } from "../../src/programs/daemon.ts";
import { loopback } from "../../src/sandbox/ports.ts";
import { blobLua } from "../../src/store/blobs.ts";
import { Keyspace } from "../../src/store/redis/keyspace.ts";
import { Script } from "../../src/store/redis/script.ts";

const dropBlobs = new Script(blobLua, "../bench/chaos/drop-blobs");

/** A Redis with a password and an append-only file, that can be killed and started again. */
export class RedisProcess {
  readonly url: string;
  readonly #keyspace: Keyspace;
  #daemon: Daemon | undefined;

  constructor(
    private readonly program: string,
    readonly directory: string,
    private readonly port: number,
    private readonly password: string,
  ) {
    this.url = `redis://:${password}@${loopback}:${port}`;
    const redis = new Redis(this.url, {
      maxRetriesPerRequest: null,
      retryStrategy: () => 50,
      lazyConnect: true,
    });
    // It is away on purpose.
    redis.on("error", () => {});
    this.#keyspace = new Keyspace(redis, "towline");
  }

  async start(): Promise<void> {
    const { directory: dir, port, password: requirepass } = this;
    const settings = {
      bind: loopback,
      port,
      dir,
      requirepass,
      save: "",
      appendonly: "yes",
      appendfsync: "always",
    };
    const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, `${value}`]);
    const daemon = new Daemon(this.program, args, join(dir, "redis.log"));
    this.#daemon = daemon;
    const ended = daemon.exited.then(() => daemon.failure("stopped while starting"));
    const outcome = await Promise.race([this.#keyspace.redis.ping(), ended]);
    if (outcome instanceof Error) throw outcome;
  }

  /** With SIGKILL. */
  async kill(): Promise<void> {
    await this.#daemon?.stop();
  }

  async close(): Promise<void> {
    this.#keyspace.redis.disconnect();
    await this.kill();
  }

  async dropBlobs(): Promise<number> {
    return Number(await this.#keyspace.run(dropBlobs));
  }

  /** The number of the claim under which a worker is running this stage of the deploy, if one is. */
  async claimOn(deploy: string, stage: string): Promise<string | undefined> {
    const key = this.#keyspace.key("deploy", deploy);
    const [running, current, claim] = await this.#keyspace.redis.hmget(key, "running", "stage", "claim");
    return (running && current === stage && claim) || undefined;
  }
}
