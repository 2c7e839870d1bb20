import { availableParallelism } from "node:os";
import { sha256 } from "../model/digest.ts";
import type { StageName } from "../model/kinds.ts";
import type { Config, PoolConfig } from "./config.ts";
import { buildForge } from "./forge.ts";
import type { Place } from "./place.ts";
import type { SecretSetting } from "./schema/fields.ts";
import type { Settings } from "./schema/settings.ts";
import { SenderName } from "./schema/triggers.ts";
import { Secret, type SecretReference } from "./secret.ts";
import { buildServer } from "./server.ts";
import { buildSopsKey } from "./sops-keys.ts";
import { buildTeams } from "./teams/teams.ts";

export const defaultClusterConcurrency = 32;

/** All of a config but its apps, with defaults filled in and paths made absolute. */
export function buildSettings(settings: Settings, place: Place): Omit<Config, "own" | "apps" | "discover"> {
  const secrets: Secret[] = [];
  const secret = (setting: SecretSetting): Secret => {
    const made = new Secret(referenceOf(setting, place));
    secrets.push(made);
    return made;
  };
  const optionalSecret = (setting?: SecretSetting): Secret | undefined =>
    setting === undefined ? undefined : secret(setting);
  const path = (setting?: string): string | undefined => setting && place.absolute(setting);
  const pool = (stage: StageName, concurrency: number): PoolConfig => {
    const setting = settings.pools?.[stage];
    return {
      concurrency: setting?.concurrency ?? concurrency,
      attempts: setting?.attempts ?? 5,
      backoffMs: setting?.backoff ?? 1000,
    };
  };
  const embedded = !settings.redis?.url && !settings.redis?.sentinels;
  return {
    redis: {
      embedded,
      url: optionalSecret(settings.redis?.url),
      sentinel: settings.redis?.sentinels && {
        addresses: settings.redis.sentinels,
        name: settings.redis.name ?? "",
        username: settings.redis.username,
        password: optionalSecret(settings.redis.password),
        sentinelPassword: optionalSecret(settings.redis.sentinelPassword),
        tls: settings.redis.tls ?? false,
      },
      ca: path(settings.redis?.ca),
      prefix: settings.redis?.prefix ?? "towline",
      lockMs: settings.redis?.lockDuration ?? 15_000,
    },
    encryptionKeys: [settings.encryptionKey ?? []].flat().map(secret),
    server: buildServer(settings.server ?? {}, secret),
    webhooks: new Map(
      SenderName.options.flatMap((name) => {
        const setting = settings.webhooks?.[name];
        return setting ? [[name, [setting.secret].flat().map(secret)]] : [];
      }),
    ),
    notifications: (settings.notifications ?? []).map((setting, at) => ({
      id: sha256(JSON.stringify([setting.kind, setting.url])).slice(0, 12),
      name: `notifications[${at}]`,
      kind: setting.kind,
      url: secret(setting.url),
      secret: optionalSecret(setting.secret),
      states: setting.states ?? ["succeeded", "failed", "approval"],
      apps: setting.apps ?? ["*"],
      targets: setting.targets ?? ["*"],
    })),
    pools: {
      fetch: pool("fetch", 8),
      // Rendering is bound by the processor; the others mostly wait for the network.
      render: pool("render", Math.max(2, availableParallelism())),
      resolve: pool("resolve", 16),
      apply: pool("apply", 16),
    },
    history: {
      keep: settings.history?.keep ?? 20,
      cluster: settings.history?.cluster ?? embedded,
    },
    audit: { keepMs: settings.audit?.keep ?? 400 * 86_400_000 },
    tagCache: { ttlMs: settings.tagCache?.ttl ?? 5 * 60_000 },
    diskCache: { limitBytes: settings.diskCache?.limit ?? 10 * 2 ** 30 },
    clusters: mapOf(settings.clusters, (cluster) => ({
      kubeconfig: path(cluster.kubeconfig),
      ...(cluster.secret && { secret: { key: "config", ...cluster.secret } }),
      context: cluster.context,
      labels: cluster.labels,
      annotations: cluster.annotations,
      server: cluster.server,
      concurrency: cluster.concurrency ?? defaultClusterConcurrency,
    })),
    registries: mapOf(settings.registries, (registry) => ({
      ...registry,
      password: optionalSecret(registry.password),
      ca: path(registry.ca),
      insecure: registry.insecure ?? false,
    })),
    repositories: mapOf(settings.repositories, (repository, prefix) => ({
      username: repository.username,
      password: optionalSecret(repository.password),
      sshKey: optionalSecret(repository.sshKey),
      knownHosts: optionalSecret(repository.knownHosts),
      ca: path(repository.ca),
      checkDigests: repository.checkDigests,
      forge: buildForge(prefix, repository, secret),
    })),
    mirrors: new Map(Object.entries(settings.mirrors ?? {})),
    sopsKeys: mapOf(settings.sopsKeys, (key) => buildSopsKey(key, secret)),
    readiness: settings.readiness ?? [],
    teams: buildTeams(settings.teams),
    freezes: settings.freezes ?? [],
    secrets,
  };
}

function referenceOf(setting: SecretSetting, place: Place): SecretReference {
  if (typeof setting === "string") return setting;
  return setting.env ? { env: setting.env } : { file: place.absolute(setting.file ?? "") };
}

function mapOf<From, To>(
  record: Record<string, From> | undefined,
  build: (from: From, key: string) => To,
): Map<string, To> {
  return new Map(Object.entries(record ?? {}).map(([key, value]) => [key, build(value, key)]));
}
