import { z } from "zod";
import { isSameSecret } from "../auth/principal.ts";
import { gitPush, isDeletion, maxGitBytes, type Notice, otherEvent, type Sender } from "./sender.ts";

const optional = z.string().nullish();
const withheld = 'is missing. Set the subscription\'s "Resource details to send" to All.';

const Event = z.object({ eventType: z.string() });

const Push = z.object({
  resource: z.object(
    {
      refUpdates: z.array(z.object({ name: z.string(), newObjectId: z.string() }), withheld),
      repository: z.object({ remoteUrl: optional, sshUrl: optional, defaultBranch: optional }, withheld),
    },
    withheld,
  ),
});

/** A service hook cannot sign. It sends a user's name, which may be any, and a password. */
export const azuredevops: Sender = {
  title: "Azure DevOps",
  proof: "The password of basic authentication",
  maxBytes: maxGitBytes,
  verify: (delivery, secret) => isSameSecret(delivery.basicPassword, secret),
  read(delivery): Notice {
    const { eventType } = delivery.read(Event);
    if (eventType !== "git.push") return otherEvent(eventType);
    const { refUpdates, repository } = delivery.read(Push).resource;
    const refs = refUpdates.filter(({ newObjectId }) => !isDeletion(newObjectId)).map(({ name }) => name);
    const { remoteUrl, sshUrl, defaultBranch } = repository;
    return gitPush([remoteUrl, sshUrl], refs, defaultBranch?.replace(/^refs\/heads\//, ""));
  },
};
