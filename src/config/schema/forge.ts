import { z } from "zod";
import { Count, SecretSetting, section, Text } from "./fields.ts";
import { httpUrlRule, isHttpUrl } from "./notifications.ts";

export const ForgeKind = z.enum(["github", "gitlab", "gitea", "forgejo"]);
export type ForgeKind = z.infer<typeof ForgeKind>;

const LongForm = section({
  kind: ForgeKind,
  api: Text.refine(isHttpUrl, httpUrlRule)
    .optional()
    .describe("Such as https://git.example.com/api/v4. By default it follows from the repository's URL."),
  token: SecretSetting.optional().describe("For the API. By default the password."),
  app: section({
    id: z.union([Count, Text], "must be the app's id or its client id."),
    privateKey: SecretSetting.describe("Usually {file: PATH}."),
  })
    .optional()
    .describe("A GitHub App, in place of a token."),
  statuses: z.boolean().optional().describe("Whether deploys set commit statuses. By default true."),
})
  .refine(({ kind, app }) => !app || kind === "github", { path: ["app"], error: "is only for GitHub." })
  .refine(({ token, app }) => !app || !token, { error: "takes a token or an app, not both." });

export const ForgeSetting = z
  .union([ForgeKind, LongForm], `must be one of: ${ForgeKind.options.join(", ")}, or {kind: NAME}.`)
  .transform(
    (setting): z.infer<typeof LongForm> => (typeof setting === "string" ? { kind: setting } : setting),
  )
  .describe("What serves these repositories, for commit statuses and pull requests.");
export type ForgeSetting = z.infer<typeof ForgeSetting>;
