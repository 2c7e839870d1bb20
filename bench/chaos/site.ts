import { randomBytes } from "node:crypto";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { HttpClient } from "../../src/client/http-client.ts";
import { StageName } from "../../src/model/kinds.ts";
import type { Programs } from "../../src/programs/programs.ts";
import { freePort, loopback } from "../../src/sandbox/ports.ts";
import type { SandboxAddresses } from "../../src/sandbox/sandbox.ts";
import { type Keys, until } from "../rig.ts";
import { type RedisNode, startNode } from "../sentinel.ts";
import type { Dice } from "./dice.ts";
import { type Fencing, Gateway } from "./gateway.ts";
import { approver, GuardedApp } from "./guarded/app.ts";
import { type Host, startGitHost, startRegistryHost } from "./hosts.ts";
import { Lane, Source } from "./lane.ts";
import { Member, type Remark } from "./member.ts";
import { journalSettings, ReplicatedRedis } from "./redis.ts";
import { Traps } from "./traps.ts";

export interface SiteOptions {
  dice: Dice;
  programs: Programs;
  sandbox: Pick<SandboxAddresses, "kubeconfig" | "registry" | "auditLog">;
  directory: string;
  lanes: number;
  workersPerPool: number;
  /** Without it, the default. */
  lockMs?: number;
  fencing: Fencing;
  onClose(cleanup: () => unknown): void;
}

/** A server, with the workers that share its Redis. */
export interface Install {
  server: Member;
  url: string;
  client: HttpClient;
}

/** Two installs of Towline that deploy the same lanes, with all that they talk to. */
export interface Site {
  /** Begins the name of each lane. */
  name: string;
  dice: Dice;
  lanes: Lane[];
  guarded: GuardedApp;
  /** The one whose processes and Redis are struck. */
  first: Install;
  workers: Member[];
  redis: ReplicatedRedis;
  /** One process, as a CI job is. */
  second: Install;
  secondRedis: RedisNode;
  /** The processes of both. */
  members: Member[];
  /** For what they log. */
  remarks: Traps<Remark, void>;
  git: Host;
  registry: Host;
  gateway: Gateway;
  secrets: Record<"redis" | "git" | "registry" | "token" | "admin" | "webhook" | "encryption", string>;
}

const lanesPerSource = 3;

export async function startSite(options: SiteOptions): Promise<Site> {
  const { dice, programs, sandbox, directory, onClose } = options;
  const place = async (name: string): Promise<string> => {
    await mkdir(join(directory, name), { recursive: true });
    return join(directory, name);
  };
  const secrets = {
    redis: dice.text("redis"),
    git: dice.text("git"),
    registry: dice.text("registry"),
    token: dice.text("token"),
    admin: dice.text("admin"),
    webhook: dice.text("webhook"),
    encryption: dice.text("encryption"),
  };
  // Not from the seed, so that a run can be repeated in the same sandbox.
  const name = `chaos-${randomBytes(3).toString("hex")}`;
  const login = (host: "git" | "registry"): { username: string; password: string } => ({
    username: "bot",
    password: secrets[host],
  });

  const program = await programs.locate("redis-server");
  const redis = await ReplicatedRedis.start(program, secrets.redis);
  onClose(() => redis.group.close());
  const secondRedis = await startNode({ program, password: secrets.redis }, "server", journalSettings);
  onClose(() => secondRedis.close());
  const git = await startGitHost(await place("git"), login("git"));
  onClose(git.close);
  const registry = await startRegistryHost(sandbox.registry, name, login("registry"));
  onClose(registry.close);
  const gateway = new Gateway(sandbox.kubeconfig, directory, options.fencing);
  onClose(() => gateway.close());

  const lanes: Lane[] = [];
  while (lanes.length < options.lanes) {
    const path = `source-${lanes.length}`;
    const source = await Source.create(`http://${git.address}/${path}`, await place(`git/${path}`));
    do {
      const shape = { dice, number: lanes.length, image: `${registry.address}/${name}` };
      lanes.push(new Lane(`${name}-${lanes.length}`, shape, source));
    } while (lanes.length < options.lanes && source.lanes.length < lanesPerSource);
    await source.advance(source.lanes);
  }

  const guarded = await GuardedApp.create(
    `${name}-guarded`,
    `http://${git.address}/guarded`,
    await place("git/guarded"),
  );

  // A request from the API is to outlast the faults, as an automatic one does.
  const pool = { attempts: 100, backoff: "100ms" };
  const config: Keys = {
    encryptionKey: secrets.encryption,
    webhooks: { github: { secret: secrets.webhook } },
    pools: Object.fromEntries(StageName.options.map((stage) => [stage, pool])),
    history: { keep: 1000 },
    tagCache: { ttl: "200ms" },
    registries: { [registry.address]: { ...login("registry"), insecure: true } },
    repositories: { [`http://${git.address}/`]: login("git") },
    freezes: guarded.freezes,
    apps: Object.fromEntries([
      ...lanes.map(({ name, source }) => [
        name,
        { source: { git: source.url, ref: "main", path: name }, namespace: name, cluster: "sandbox" },
      ]),
      [guarded.name, guarded.config],
    ]),
  };
  const remarks = new Traps<Remark, void>();
  const members: Member[] = [];
  const enlist = async (name: string, args: string[], own: Keys): Promise<Member> => {
    const member = new Member(name, await place(name), args, remarks);
    const clusters = { sandbox: { kubeconfig: await gateway.open(name) } };
    onClose(() => member.stop());
    await member.start({ ...config, ...own, clusters }, { PATH: programs.path });
    members.push(member);
    return member;
  };
  const serve = async (name: string, flags: string[], own: Keys): Promise<Install> => {
    const listen = `${loopback}:${await freePort()}`;
    const tokens = [
      { name: "chaos", token: secrets.token, role: "deployer" },
      { name: approver, token: secrets.admin, role: "admin" },
    ];
    const server = await enlist(name, ["serve", ...flags], { ...own, server: { listen, tokens } });
    const url = `http://${listen}`;
    return { server, url, client: new HttpClient({ url, token: secrets.token, timeoutMs: 15_000 }) };
  };

  const lock = options.lockMs && { lockDuration: `${options.lockMs}ms` };
  const shared = { redis: { ...redis.group.config, ...lock } };
  const first = await serve("server", ["--no-workers"], shared);
  const workers: Member[] = [];
  for (const stage of StageName.options) {
    for (let n = 0; n < options.workersPerPool; n++)
      workers.push(await enlist(`${stage}-${n}`, ["worker", stage], shared));
  }
  const second = await serve("second", [], {
    redis: { url: `redis://:${secrets.redis}@${loopback}:${secondRedis.port}` },
  });

  await until("the servers and the workers to start", async () => {
    const [crash] = members.flatMap(({ crashes }) => crashes);
    if (crash) throw new Error(crash);
    const pools = await Promise.all([first, second].map(({ client }) => client.pools().catch(() => [])));
    const count = pools.flat().reduce((sum, pool) => sum + pool.workers, 0);
    return count === workers.length + StageName.options.length;
  });
  const installs = { first, workers, redis, second, secondRedis, members };
  return { name, dice, lanes, guarded, ...installs, remarks, git, registry, gateway, secrets };
}
