import { z } from "zod";
import { isSameSecret } from "../auth/principal.ts";
import type { Delivery } from "./delivery.ts";
import {
  gitPush,
  isDeletion,
  isSigned,
  maxGitBytes,
  type Notice,
  otherEvent,
  type Sender,
} from "./sender.ts";

const optional = z.string().nullish();

/** A system hook has one header for all events, and names some only as `event_name`. */
const Event = z.object({ object_kind: optional, event_name: optional });

const Push = z.object({
  ref: z.string(),
  after: z.string(),
  project: z.object({
    git_http_url: optional,
    git_ssh_url: optional,
    web_url: optional,
    default_branch: optional,
  }),
});

const signingTokenPrefix = "whsec_";

export const gitlab: Sender = {
  title: "GitLab",
  proof: "X-Gitlab-Token, or the signature in webhook-signature,",
  maxBytes: maxGitBytes,
  verify: (delivery, secret) =>
    isSameSecret(delivery.header("x-gitlab-token"), secret) || hasSignature(delivery, secret),
  read(delivery): Notice {
    const { object_kind, event_name } = delivery.read(Event);
    const event = object_kind ?? event_name ?? delivery.event("X-Gitlab-Event");
    if (!["push", "tag_push", "Push Hook", "Tag Push Hook"].includes(event)) return otherEvent(event);
    const { ref, after, project } = delivery.read(Push);
    const { git_http_url, git_ssh_url, web_url, default_branch } = project;
    return gitPush([git_http_url, git_ssh_url, web_url], isDeletion(after) ? [] : [ref], default_branch);
  },
};

/** A signing token follows Standard Webhooks. The time is not checked, since a replay does no harm. */
function hasSignature(delivery: Delivery, secret: string): boolean {
  const key = Buffer.from(secret.slice(signingTokenPrefix.length), "base64");
  if (!secret.startsWith(signingTokenPrefix) || key.length === 0) return false;
  const head = `${delivery.header("webhook-id")}.${delivery.header("webhook-timestamp")}.`;
  const content = Buffer.concat([Buffer.from(head), delivery.body]);
  const signatures = delivery.header("webhook-signature").split(" ", 4);
  return signatures.some((one) => isSigned(one, key, content, { prefix: "v1,", encoding: "base64" }));
}
