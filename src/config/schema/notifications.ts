import { z } from "zod";
import { SecretSetting, section } from "./fields.ts";
import { Patterns } from "./server.ts";

export const AlertState = z.enum(["degraded", "recovered", "drifted"]);

/** How a deploy has ended, that it waits for approval, or what a lane has come to. */
export const ToldState = z.enum([
  "succeeded",
  "failed",
  "cancelled",
  "superseded",
  "approval",
  ...AlertState.options,
]);
export type ToldState = z.infer<typeof ToldState>;

export const NotificationKind = z.enum(["slack", "webhook"]);
export type NotificationKind = z.infer<typeof NotificationKind>;

export function isHttpUrl(text: string): boolean {
  return /^https?:\/\/\S+$/i.test(text) && URL.canParse(text);
}

export const httpUrlRule = "must be an http:// or https:// URL.";

export const NotificationSetting = section({
  kind: NotificationKind,
  url: SecretSetting.refine((url) => typeof url !== "string" || isHttpUrl(url), httpUrlRule),
  secret: SecretSetting.optional().describe("For a webhook: the key that signs each request."),
  states: z
    .array(ToldState)
    .min(1, "must list at least one state.")
    .optional()
    .describe("By default succeeded, failed and approval."),
  apps: Patterns.optional().describe("Where * is any text. By default all."),
  targets: Patterns.optional().describe("Where * is any text. By default all."),
}).refine(({ kind, secret }) => kind === "webhook" || secret === undefined, {
  path: ["secret"],
  error: "is only for kind: webhook. Slack's URL is its own secret.",
});
