import { z } from "zod";
import { isSameSecret } from "../auth/principal.ts";
import { imagePushes, maxImageBytes, type Notice, type Sender } from "./sender.ts";

const optional = z.string().optional();

const Envelope = z.object({
  events: z.array(
    z.object({
      action: z.string(),
      target: z.object({ repository: z.string(), tag: optional, url: optional }),
      request: z.object({ host: optional }).optional(),
    }),
  ),
});

/** CNCF Distribution. It also reports each pull and each layer. */
export const registry: Sender = {
  title: "CNCF Distribution",
  proof: 'The token in "Authorization: Bearer TOKEN"',
  maxBytes: maxImageBytes,
  verify: (delivery, secret) => isSameSecret(delivery.bearerToken, secret),
  read(delivery): Notice {
    const tagged = delivery
      .read(Envelope)
      .events.filter(({ action, target }) => action === "push" && target.tag);
    return imagePushes(
      tagged.flatMap(({ target, request }) => {
        // The name that the pusher used, and the one that the registry gives itself.
        const hosts = new Set([request?.host, URL.parse(target.url ?? "")?.host]);
        return [...hosts].flatMap((host) => (host ? `${host}/${target.repository}:${target.tag}` : []));
      }),
    );
  },
};
