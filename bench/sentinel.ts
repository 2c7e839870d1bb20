import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Redis } from "ioredis";
import { Daemon } from "../src/programs/daemon.ts";
import { freePort, loopback } from "../src/sandbox/ports.ts";

export interface SentinelSetup {
  /** The path of `redis-server`. */
  program: string;
  /** How many sentinels. A majority of them is the quorum. */
  sentinels?: number;
  /** Of the primary and the replica. */
  password?: string;
  sentinelPassword?: string;
  /** How long the primary may be silent before it is replaced. */
  downAfterMs?: number;
  /** PEM files. The certificate is its own authority. */
  tls?: { certificate: string; key: string };
  /** More lines of config for the primary and the replica. */
  settings?: string[];
}

const name = "main";

/** One `redis-server` on a fixed loopback port, with a config file that it may rewrite. */
export class RedisNode {
  /** For looking and for meddling. Its commands wait while the server is away. */
  readonly client: Redis;
  #daemon: Daemon | undefined;
  #pid = 0;

  constructor(
    private readonly command: { program: string; args: string[] },
    readonly directory: string,
    readonly port: number,
    access: { password: string | undefined; hasTls: boolean },
  ) {
    this.client = new Redis(port, loopback, {
      password: access.password,
      ...(access.hasTls && { tls: { rejectUnauthorized: false } }),
      maxRetriesPerRequest: null,
      retryStrategy: () => 20,
      lazyConnect: true,
    });
    // It is away on purpose.
    this.client.on("error", () => {});
  }

  /** Also after `kill`. It then comes back in its former role, and the sentinels make a replica of it. */
  async start(): Promise<void> {
    const daemon = new Daemon(this.command.program, this.command.args, join(this.directory, "redis.log"));
    this.#daemon = daemon;
    const ended = daemon.exited.then(() => daemon.failure("stopped while starting"));
    const info = await Promise.race([this.client.info("server"), ended]);
    if (info instanceof Error) throw info;
    this.#pid = Number(/process_id:(\d+)/.exec(info)?.[1]);
  }

  /** With SIGKILL. */
  async kill(): Promise<void> {
    await this.#daemon?.stop();
  }

  /** Its connections stay open, and nothing answers on them. */
  freeze(): void {
    process.kill(this.#pid, "SIGSTOP");
  }

  thaw(): void {
    process.kill(this.#pid, "SIGCONT");
  }

  /** Waits until `probe` holds, and fails with this server's log if it never does. */
  async until(probe: () => Promise<boolean>): Promise<void> {
    await this.#daemon?.ready(probe);
  }

  async close(): Promise<void> {
    this.client.disconnect();
    await this.kill();
    await rm(this.directory, { recursive: true, force: true });
  }
}

/** A primary, a replica and the sentinels that watch them. */
export class SentinelGroup {
  constructor(
    readonly servers: readonly [RedisNode, RedisNode],
    readonly sentinels: readonly [RedisNode, ...RedisNode[]],
    private readonly setup: SentinelSetup,
  ) {}

  /** The `redis` section of a config that uses this group. */
  get config(): object {
    const { password, sentinelPassword, tls } = this.setup;
    const sentinels = this.sentinels.map(({ port }) => `${loopback}:${port}`);
    return { sentinels, name, password, sentinelPassword, ...(tls && { tls: true, ca: tls.certificate }) };
  }

  /** Who is who, according to the first sentinel. */
  async roles(): Promise<{ primary: RedisNode; replica: RedisNode }> {
    const address = await this.sentinels[0].client.call("SENTINEL", "GET-MASTER-ADDR-BY-NAME", name);
    const [one, other] = this.servers;
    const isFirst = String(address).endsWith(`,${one.port}`);
    return isFirst ? { primary: one, replica: other } : { primary: other, replica: one };
  }

  /** Waits until each sentinel knows the others and a replica that it could promote. */
  async whenProtected(): Promise<void> {
    for (const sentinel of this.sentinels) {
      const ask = async (what: string): Promise<string> =>
        String(await sentinel.client.call("SENTINEL", what, name));
      await sentinel.until(async () => {
        const [primary, replicas] = await Promise.all([ask("MASTER"), ask("REPLICAS")]);
        const knowsOthers = primary.includes(`num-other-sentinels,${this.sentinels.length - 1},`);
        return knowsOthers && /flags,slave,.*master-link-status,ok/.test(replicas);
      });
    }
  }

  /** Waits until the sentinels have replaced `former`. */
  async whenReplaced(former: RedisNode): Promise<void> {
    await this.sentinels[0].until(async () => (await this.roles()).primary !== former);
  }

  async close(): Promise<void> {
    await Promise.all([...this.sentinels, ...this.servers].map((node) => node.close()));
  }
}

export async function startSentinelGroup(setup: SentinelSetup): Promise<SentinelGroup> {
  const { sentinels: count = 1, password, downAfterMs = 1000, settings = [] } = setup;
  const data = ['save ""', "repl-diskless-sync-delay 0", ...settings];
  if (password) data.push(`masterauth ${password}`);
  const primary = await startNode(setup, "server", data);
  const replica = await startNode(setup, "server", [...data, `replicaof ${loopback} ${primary.port}`]);
  // A sentinel that starts before the replica is in step would not look again for ten seconds.
  await replica.until(async () => (await replica.client.info()).includes("master_link_status:up"));
  const startSentinel = (): Promise<RedisNode> =>
    startNode(setup, "sentinel", [
      `sentinel monitor ${name} ${loopback} ${primary.port} ${Math.floor(count / 2) + 1}`,
      `sentinel down-after-milliseconds ${name} ${downAfterMs}`,
      `sentinel failover-timeout ${name} ${4 * downAfterMs}`,
      ...(password ? [`sentinel auth-pass ${name} ${password}`] : []),
    ]);
  const sentinels = await Promise.all([startSentinel(), ...Array.from({ length: count - 1 }, startSentinel)]);
  const group = new SentinelGroup([primary, replica], sentinels, setup);
  await group.whenProtected();
  return group;
}

export async function startNode(
  setup: SentinelSetup,
  kind: "server" | "sentinel",
  lines: string[],
): Promise<RedisNode> {
  const { program, tls } = setup;
  const password = kind === "server" ? setup.password : setup.sentinelPassword;
  const [directory, port] = await Promise.all([mkdtemp(join(tmpdir(), "towline-redis-")), freePort()]);
  const listening = tls
    ? [
        ...["port 0", `tls-port ${port}`, "tls-replication yes", "tls-auth-clients no"],
        ...[
          `tls-cert-file ${tls.certificate}`,
          `tls-ca-cert-file ${tls.certificate}`,
          `tls-key-file ${tls.key}`,
        ],
      ]
    : [`port ${port}`];
  const guard = password ? [`requirepass ${password}`] : [];
  const file = join(directory, "redis.conf");
  await writeFile(
    file,
    [`bind ${loopback}`, `dir ${directory}`, ...listening, ...guard, ...lines, ""].join("\n"),
  );
  const args = kind === "sentinel" ? [file, "--sentinel"] : [file];
  const node = new RedisNode({ program, args }, directory, port, { password, hasTls: tls !== undefined });
  await node.start();
  return node;
}
