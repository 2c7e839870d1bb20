import { z } from "zod";
import type { PullRequestEvent } from "../../triggers/events.ts";
import { isSameSecret } from "../auth/principal.ts";
import type { Delivery } from "./delivery.ts";
import {
  gitPush,
  isDeletion,
  isSigned,
  maxGitBytes,
  type Notice,
  otherEvent,
  pullRequestChange,
  type Sender,
} from "./sender.ts";

const optional = z.string().nullish();

/** A system hook has one header for all events, and names some only as `event_name`. */
const Event = z.object({ object_kind: optional, event_name: optional });

const Project = z.object({
  git_http_url: optional,
  git_ssh_url: optional,
  web_url: optional,
  default_branch: optional,
});

const Push = z.object({ ref: z.string(), after: z.string(), project: Project });

const Labels = z.array(z.object({ title: z.string() })).nullish();

const MergeRequest = z.object({
  user: z.object({ username: z.string() }),
  project: Project,
  object_attributes: z.object({
    iid: z.int().positive(),
    /** A delivery that is sent as a test has none. */
    action: optional,
    /** Present for a push. */
    oldrev: optional,
    last_commit: z.object({ id: z.string() }).nullish(),
  }),
  changes: z.object({ labels: z.object({ previous: Labels, current: Labels }).nullish() }).nullish(),
});

const actions = new Map<string, PullRequestEvent["action"]>([
  ["open", "opened"],
  ["reopen", "opened"],
  ["update", "edited"],
  ["close", "closed"],
  ["merge", "closed"],
]);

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
    if (["merge_request", "Merge Request Hook"].includes(event)) return readMergeRequest(delivery);
    if (!["push", "tag_push", "Push Hook", "Tag Push Hook"].includes(event)) return otherEvent(event);
    const { ref, after, project } = delivery.read(Push);
    const { git_http_url, git_ssh_url, web_url, default_branch } = project;
    return gitPush([git_http_url, git_ssh_url, web_url], isDeletion(after) ? [] : [ref], default_branch);
  },
};

function readMergeRequest(delivery: Delivery): Notice {
  const { user, project, object_attributes: merge, changes } = delivery.read(MergeRequest);
  const action = actions.get(merge.action ?? "");
  if (!action) return otherEvent(`merge_request.${merge.action ?? "test"}`);
  const urls = [project.git_http_url, project.git_ssh_url, project.web_url];
  const event = { number: merge.iid, action, sender: user.username, head: merge.last_commit?.id };
  // Before the labels, since some versions list them all as new with each push.
  if (action === "edited" && merge.oldrev) return pullRequestChange(urls, { ...event, action: "pushed" });
  if (action !== "edited" || !changes?.labels) return pullRequestChange(urls, event);
  const before = new Set(changes.labels.previous?.map(({ title }) => title));
  const addedLabels = changes.labels.current?.map(({ title }) => title).filter((title) => !before.has(title));
  return pullRequestChange(urls, { ...event, action: "relabelled", addedLabels });
}

/** A signing token follows Standard Webhooks. The time is not checked, since a replay does no harm. */
function hasSignature(delivery: Delivery, secret: string): boolean {
  const key = Buffer.from(secret.slice(signingTokenPrefix.length), "base64");
  if (!secret.startsWith(signingTokenPrefix) || key.length === 0) return false;
  const head = `${delivery.header("webhook-id")}.${delivery.header("webhook-timestamp")}.`;
  const content = Buffer.concat([Buffer.from(head), delivery.body]);
  const signatures = delivery.header("webhook-signature").split(" ", 4);
  return signatures.some((one) => isSigned(one, key, content, { prefix: "v1,", encoding: "base64" }));
}
