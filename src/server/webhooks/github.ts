import { z } from "zod";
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
  type Sender,
} from "./sender.ts";

const optional = z.string().nullish();

const Push = z.object({
  ref: z.string(),
  after: z.string(),
  repository: z.object({
    clone_url: optional,
    ssh_url: optional,
    html_url: optional,
    default_branch: optional,
  }),
});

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

function readPackage(delivery: Delivery): Notice {
  const event = delivery.read(PackageEvent);
  const url = (event.package ?? event.registry_package)?.package_version?.package_url;
  if (!url) return ignored("The package is not a container image.");
  // The owner is spelled as on GitHub, but in lower case in the registry. Without a tag, the URL ends in a colon.
  return imagePushes([url.replace(/^.*\//, (owner) => owner.toLowerCase())]);
}
