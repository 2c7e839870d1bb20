import { z } from "zod";
import { Duration, SecretSetting, section, Text } from "./fields.ts";

const addressRule = 'must be a host and a port, such as "10.0.0.1:26379" or "[::1]:26379".';

const SentinelAddress = z
  .string(addressRule)
  .regex(/^(?:[\w.-]+|\[[\da-fA-F:.]+\]):\d+$/, addressRule)
  .transform((text) => {
    const colon = text.lastIndexOf(":");
    return { host: text.slice(0, colon).replace(/^\[|\]$/g, ""), port: Number(text.slice(colon + 1)) };
  })
  .refine(({ port }) => port >= 1 && port <= 65_535, "must have a port from 1 to 65535.");

const onlyWithSentinels = ["name", "username", "password", "sentinelPassword", "tls"] as const;

export const RedisSetting = section({
  url: SecretSetting.optional().describe("Without it or sentinels, each command starts an embedded Redis."),
  sentinels: z
    .array(SentinelAddress)
    .min(1, "must list at least one sentinel.")
    .optional()
    .describe("In place of url: the sentinels that know the primary, each as HOST:PORT."),
  name: Text.optional().describe("With sentinels: their name for the primary."),
  username: Text.optional().describe("With sentinels: the user on the primary."),
  password: SecretSetting.optional().describe("With sentinels: the password of the primary."),
  sentinelPassword: SecretSetting.optional().describe("The sentinels' own password, if it is another."),
  tls: z.boolean().optional().describe("With sentinels: TLS to them and to the primary."),
  ca: Text.optional().describe("For TLS, a PEM file with the server's certificate authority."),
  prefix: z
    .string()
    .regex(/^[\w.{}:-]+$/, 'may hold only letters, digits and "_.-:{}".')
    .optional()
    .describe("Begins every key in Redis."),
  lockDuration: Duration.refine((ms) => ms >= 1000, "must be at least 1s.")
    .optional()
    .describe("How long a worker may be silent before its jobs go to another."),
}).superRefine((redis, context) => {
  const refuse = (key: string, message: string): void =>
    context.addIssue({ code: "custom", path: [key], message });
  if (!redis.sentinels) {
    for (const key of onlyWithSentinels.filter((key) => redis[key] !== undefined))
      refuse(key, "is only for redis.sentinels. A url holds its own user, password and scheme.");
    return;
  }
  if (redis.url) refuse("sentinels", "is in place of redis.url. Remove one of the two.");
  if (!redis.name) refuse("sentinels", 'needs redis.name, as in their "sentinel monitor NAME".');
  if (redis.ca && !redis.tls) refuse("ca", "needs redis.tls: true.");
});
