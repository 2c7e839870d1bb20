import type { StageName } from "../model/kinds.ts";
import type { AppSpec } from "../model/spec/spec.ts";
import type { ProviderConfig } from "./discover.ts";
import type { ForgeConfig } from "./forge.ts";
import type { Problem } from "./place.ts";
import type { FreezeConfig } from "./schema/freezes.ts";
import type { NotificationKind, ToldState } from "./schema/notifications.ts";
import type { ReadinessRule } from "./schema/readiness.ts";
import type { SenderName } from "./schema/triggers.ts";
import type { Secret } from "./secret.ts";
import type { ServerConfig } from "./server.ts";
import type { SopsKeyConfig } from "./sops-keys.ts";
import type { Teams } from "./teams/teams.ts";

export interface PoolConfig {
  /** Per process. */
  concurrency: number;
  attempts: number;
  backoffMs: number;
}

/** Where in another cluster a kubeconfig is kept. */
export interface KubeconfigSecret {
  cluster: string;
  namespace: string;
  name: string;
  key: string;
}

export interface ClusterConfig {
  /** Absent: `$KUBECONFIG`, then `~/.kube/config`, then the pod's service account, as for kubectl. */
  kubeconfig?: string | undefined;
  /** In place of `kubeconfig`. */
  secret?: KubeconfigSecret | undefined;
  context?: string | undefined;
  labels?: Record<string, string> | undefined;
  annotations?: Record<string, string> | undefined;
  /** The address by which Argo CD's resources name it. */
  server?: string | undefined;
  /** How many stages may talk to it at once, over all workers. */
  concurrency: number;
}

export interface RegistryConfig {
  username?: string | undefined;
  password?: Secret | undefined;
  /** The path of a PEM file. */
  ca?: string | undefined;
  insecure: boolean;
  concurrency?: number | undefined;
}

export interface RepositoryConfig {
  username?: string | undefined;
  password?: Secret | undefined;
  sshKey?: Secret | undefined;
  knownHosts?: Secret | undefined;
  checkDigests?: boolean | undefined;
  forge?: ForgeConfig | undefined;
  /** The path of a PEM file. */
  ca?: string | undefined;
}

export interface NotificationConfig {
  /** Names the destination's queue. It stays the same when the list is reordered, or a secret's value changes. */
  id: string;
  /** Its place in the config, for messages. */
  name: string;
  kind: NotificationKind;
  url: Secret;
  secret?: Secret | undefined;
  states: ToldState[];
  /** Patterns. */
  apps: string[];
  targets: string[];
}

export interface SentinelConfig {
  addresses: { host: string; port: number }[];
  name: string;
  username?: string | undefined;
  password?: Secret | undefined;
  sentinelPassword?: Secret | undefined;
  tls: boolean;
}

export interface RedisConfig {
  /** There is neither `url` nor `sentinel`. */
  embedded: boolean;
  url?: Secret | undefined;
  sentinel?: SentinelConfig | undefined;
  ca?: string | undefined;
  prefix: string;
  /** How long a worker may be silent before its jobs go to another. */
  lockMs: number;
}

/** The config as a provider of the catalogue. */
export interface OwnApps {
  /** Under which Redis has the last good definitions of included apps. Absent when no file is included. */
  id: string | undefined;
  /** By app. `included` is the file's path from the main one, which is the same on every machine. */
  definitions: ReadonlyMap<string, { file: string; included: string | undefined; keys: unknown }>;
  /** The specs that this process had of apps that are now set aside. They say what those may read on its machine. */
  setAside: ReadonlyMap<string, AppSpec[]>;
  /** All are in included files. Each sets aside its app or, if it names none, all of its file's. */
  problems: (Problem & { included: string })[];
}

/** A loaded config: defaults filled in, paths absolute, durations in milliseconds. */
export interface Config {
  redis: RedisConfig;
  /** Newest first. */
  encryptionKeys: Secret[];
  server: ServerConfig;
  /** The secrets of each route that is on. */
  webhooks: ReadonlyMap<SenderName, Secret[]>;
  notifications: NotificationConfig[];
  pools: Record<StageName, PoolConfig>;
  history: { keep: number; cluster: boolean };
  audit: { keepMs: number };
  tagCache: { ttlMs: number };
  diskCache: { limitBytes: number };
  clusters: ReadonlyMap<string, ClusterConfig>;
  /** By host. */
  registries: ReadonlyMap<string, RegistryConfig>;
  /** By URL prefix. */
  repositories: ReadonlyMap<string, RepositoryConfig>;
  /** What replaces each URL prefix. */
  mirrors: ReadonlyMap<string, string>;
  sopsKeys: ReadonlyMap<string, SopsKeyConfig>;
  readiness: ReadinessRule[];
  teams: Teams;
  freezes: FreezeConfig[];
  /** The specs of the apps that it defines itself, one a target. Only the catalogue has all apps. */
  apps: ReadonlyMap<string, AppSpec[]>;
  own: OwnApps;
  discover: ReadonlyMap<string, ProviderConfig>;
  /** Every secret above, for masking. */
  secrets: Secret[];
}
