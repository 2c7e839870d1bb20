import { z } from "zod";
import type { PullRequestEvent } from "../../triggers/events.ts";
import type { Delivery } from "./delivery.ts";
import {
  gitPush,
  ignored,
  imagePushes,
  isDeletion,
  isSigned,
  maxGitBytes,
  type Notice,
  otherEvent,
  pong,
  pullRequestChange,
  type Sender,
} from "./sender.ts";

const optional = z.string().nullish();

const Repository = z.object({
  clone_url: optional,
  ssh_url: optional,
  html_url: optional,
  default_branch: optional,
});

const Push = z.object({ ref: z.string(), after: z.string(), repository: Repository });

const Label = z.object({ name: z.string() });

const PullRequest = z.object({
  action: z.string(),
  number: z.int().positive(),
  pull_request: z.object({ head: z.object({ sha: optional }) }),
  repository: Repository,
  sender: z.object({ login: z.string() }),
  label: Label.nullish(),
});

/** With Gitea's words too. */
const actions = new Map<string, PullRequestEvent["action"]>([
  ["opened", "opened"],
  ["reopened", "opened"],
  ["synchronize", "pushed"],
  ["synchronized", "pushed"],
  ["labeled", "relabelled"],
  ["unlabeled", "relabelled"],
  ["label_updated", "relabelled"],
  ["label_cleared", "relabelled"],
  ["edited", "edited"],
  ["ready_for_review", "edited"],
  ["converted_to_draft", "edited"],
  ["closed", "closed"],
]);

const Package = z.object({ package_version: z.object({ package_url: optional }).nullish() });
const PackageEvent = z.object({ package: Package.optional(), registry_package: Package.optional() });

export const github: Sender = {
  title: "GitHub",
  proof: "The signature in X-Hub-Signature-256",
  maxBytes: maxGitBytes,
  verify: (delivery, secret) =>
    isSigned(delivery.header("x-hub-signature-256"), secret, delivery.body, { prefix: "sha256=" }),
  read(delivery): Notice {
    const event = delivery.event("X-GitHub-Event");
    if (event === "push") return readPush(delivery);
    if (event === "pull_request") return readPullRequest(delivery);
    if (event === "package" || event === "registry_package") return readPackage(delivery);
    return event === "ping" ? pong : otherEvent(event);
  },
};

/** Gitea's pushes have this shape too. */
export function readPush(delivery: Delivery): Notice {
  const { ref, after, repository } = delivery.read(Push);
  const { clone_url, ssh_url, html_url, default_branch } = repository;
  return gitPush([clone_url, ssh_url, html_url], isDeletion(after) ? [] : [ref], default_branch);
}

/** As have its pull requests, though it does not say which label has changed. */
export function readPullRequest(delivery: Delivery): Notice {
  const { action: word, number, pull_request, repository, sender, label } = delivery.read(PullRequest);
  const action = actions.get(word);
  if (!action) return otherEvent(`pull_request.${word}`);
  const removes = word === "unlabeled" || word === "label_cleared";
  return pullRequestChange([repository.clone_url, repository.ssh_url, repository.html_url], {
    ...{ number, action, sender: sender.login },
    addedLabels: word === "labeled" && label ? [label.name] : removes ? [] : undefined,
    head: pull_request.head.sha || undefined,
  });
}

function readPackage(delivery: Delivery): Notice {
  const event = delivery.read(PackageEvent);
  const url = (event.package ?? event.registry_package)?.package_version?.package_url;
  if (!url) return ignored("The package is not a container image.");
  // The owner is spelled as on GitHub, but in lower case in the registry. Without a tag, the URL ends in a colon.
  return imagePushes([url.replace(/^.*\//, (owner) => owner.toLowerCase())]);
}
