import { z } from "zod";
import type { Delivery } from "./delivery.ts";
import { gitPush, isSigned, maxGitBytes, type Notice, otherEvent, pong, type Sender } from "./sender.ts";

const Link = z.object({ href: z.string() });

const CloudPush = z.object({
  repository: z.object({ links: z.object({ html: Link }) }),
  /** `new` is null for a deleted ref. */
  push: z.object({
    changes: z.array(z.object({ new: z.object({ type: z.string(), name: z.string() }).nullish() })),
  }),
});

const DataCenterPush = z.object({
  repository: z.object({ links: z.object({ clone: z.array(Link).optional() }).optional() }),
  changes: z.array(z.object({ ref: z.object({ id: z.string() }), type: z.string() })),
});

/** Cloud and Data Center sign alike, and share nothing else. Neither names the default branch. */
export const bitbucket: Sender = {
  title: "Bitbucket",
  proof: "The signature in X-Hub-Signature",
  maxBytes: maxGitBytes,
  verify: (delivery, secret) =>
    isSigned(delivery.header("x-hub-signature"), secret, delivery.body, { prefix: "sha256=" }),
  read(delivery): Notice {
    const event = delivery.event("X-Event-Key");
    if (event === "repo:push") return readCloud(delivery);
    if (event === "repo:refs_changed") return readDataCenter(delivery);
    return event === "diagnostics:ping" ? pong : otherEvent(event);
  },
};

function readCloud(delivery: Delivery): Notice {
  const { repository, push } = delivery.read(CloudPush);
  const refs = push.changes.flatMap(({ new: ref }) =>
    ref ? `refs/${ref.type.endsWith("tag") ? "tags" : "heads"}/${ref.name}` : [],
  );
  return gitPush([repository.links.html.href], refs);
}

function readDataCenter(delivery: Delivery): Notice {
  const { repository, changes } = delivery.read(DataCenterPush);
  const refs = changes.filter(({ type }) => type !== "DELETE").map(({ ref }) => ref.id);
  return gitPush(repository.links?.clone?.map(({ href }) => href) ?? [], refs);
}
