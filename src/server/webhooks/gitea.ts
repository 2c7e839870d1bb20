import { readPullRequest, readPush } from "./github.ts";
import { isSigned, maxGitBytes, type Notice, otherEvent, type Sender } from "./sender.ts";

export const gitea: Sender = {
  title: "Gitea",
  proof: "The signature in X-Gitea-Signature",
  maxBytes: maxGitBytes,
  // Unlike GitHub, it signs a form's payload and not the form.
  verify: (delivery, secret) => isSigned(delivery.header("x-gitea-signature"), secret, delivery.text),
  read(delivery): Notice {
    const event = delivery.event("X-Gitea-Event");
    if (event === "pull_request") return readPullRequest(delivery);
    return event === "push" ? readPush(delivery) : otherEvent(event);
  },
};
