import { z } from "zod";
import { SopsKeySetting } from "./decrypt.ts";
import { DiscoverSetting, ProviderName } from "./discover.ts";
import { Count, Duration, SecretSetting, Size, section, Text } from "./fields.ts";
import { ForgeSetting } from "./forge.ts";
import { FreezesSetting } from "./freezes.ts";
import { MirrorsSetting } from "./mirrors.ts";
import { LabelKey, LabelValue, Namespace, objectName, PlaceName } from "./names.ts";
import { NotificationSetting } from "./notifications.ts";
import { ReadinessSetting } from "./readiness.ts";
import { RedisSetting } from "./redis.ts";
import { ServerSetting } from "./server.ts";
import { TeamSetting } from "./teams.ts";
import { WebhooksSetting } from "./triggers.ts";

const Pool = section({
  concurrency: Count.optional().describe("Jobs at work at once, in each process."),
  attempts: Count.optional().describe("How often a stage is tried when its errors are transient."),
  backoff: Duration.optional().describe("The first wait between attempts. It doubles each time."),
}).optional();

const Cluster = section({
  kubeconfig: Text.optional().describe("By default the one that kubectl would use."),
  secret: section({
    cluster: Text.describe("The cluster that holds the Secret."),
    namespace: Namespace,
    name: objectName("a Secret"),
    key: Text.optional().describe('By default "config".'),
  })
    .optional()
    .describe("A Secret that holds the kubeconfig."),
  context: Text.optional().describe("By default the kubeconfig's current context."),
  labels: z
    .record(LabelKey, LabelValue)
    .optional()
    .describe("For apps that choose their clusters by labels."),
  annotations: z.record(Text, z.string()).optional().describe("For Argo CD's clusters generator."),
  server: Text.optional().describe("The address by which Argo CD's resources name it. It is never called."),
  concurrency: Count.optional().describe("Stages that may talk to it at once, over all workers."),
});

const RegistryHost = z
  .string()
  .regex(/^[^\s/]+$/, "must be a host, such as registry.example.com:5000, with no scheme or path.");

const Registry = section({
  username: Text.optional(),
  password: SecretSetting.optional(),
  ca: Text.optional().describe("A PEM file with the registry's certificate authority."),
  insecure: z.boolean().optional().describe("Allows plain HTTP."),
  concurrency: Count.optional().describe("Requests at once, over all workers."),
});

const Repository = section({
  username: Text.optional(),
  password: SecretSetting.optional(),
  sshKey: SecretSetting.optional().describe("A private key. Usually {file: PATH}."),
  knownHosts: SecretSetting.optional().describe("Lines of a known_hosts file. Usually {file: PATH}."),
  ca: Text.optional().describe("A PEM file with the server's certificate authority."),
  checkDigests: z
    .boolean()
    .optional()
    .describe("Whether charts must match the digests in index.yaml. By default true."),
  forge: ForgeSetting.optional(),
}).refine(({ forge, password }) => !forge || [forge.token, forge.app, password].some(Boolean), {
  path: ["forge"],
  error: "needs a token for the API. Give the repository a password, or write {kind: NAME, token: TOKEN}.",
});

export const Include = z.array(Text).optional().describe("Files with more apps. Globs work.");

/** The keys of the main file, other than `apps` and `include`. */
export const settingsShape = {
  redis: RedisSetting.optional(),
  encryptionKey: z
    .union(
      [SecretSetting, z.array(SecretSetting).min(1, "must list at least one key.")],
      "must be a string in quotes, {env: NAME}, {file: PATH} or a list of those.",
    )
    .optional()
    .describe("Encrypts what is stored in Redis. In a list, the newest comes first."),
  server: ServerSetting.optional(),
  webhooks: WebhooksSetting.optional().describe("The routes under /webhooks/ that are on."),
  notifications: z.array(NotificationSetting).optional().describe("Who is told how deploys end."),
  pools: section({ fetch: Pool, render: Pool, resolve: Pool, apply: Pool }).optional(),
  history: section({
    keep: Count.optional().describe("Deploys kept for each lane."),
    cluster: z
      .boolean()
      .optional()
      .describe("Also keeps releases in the cluster, as Secrets. The default with embedded Redis."),
  }).optional(),
  audit: section({
    keep: Duration.refine((ms) => ms > 0, "must be longer than 0.")
      .optional()
      .describe("How long entries stay in the audit log. By default 400d."),
  }).optional(),
  tagCache: section({ ttl: Duration.optional().describe("How long a list of tags is reused.") }).optional(),
  diskCache: section({
    limit: Size.optional().describe("What the git mirrors in one cache directory may take."),
  }).optional(),
  clusters: z.record(PlaceName, Cluster).optional(),
  registries: z.record(RegistryHost, Registry).optional().describe("Image registries, by host."),
  repositories: z.record(Text, Repository).optional().describe("Git and chart repositories, by URL prefix."),
  discover: z
    .record(ProviderName, DiscoverSetting)
    .optional()
    .describe("Repositories in which apps are found."),
  teams: z
    .record(PlaceName, TeamSetting)
    .optional()
    .describe("Who shares this Towline, and within what limits."),
  mirrors: MirrorsSetting.optional(),
  freezes: FreezesSetting.optional(),
  sopsKeys: z.record(PlaceName, SopsKeySetting).optional().describe("The keys that apps name in decrypt."),
  readiness: z.array(ReadinessSetting).optional().describe("When custom resources are ready and healthy."),
};
export type Settings = z.infer<z.ZodObject<typeof settingsShape>>;
