import { z } from "zod";
import { isSameSecret } from "../auth/principal.ts";
import { imagePushes, maxImageBytes, type Notice, otherEvent, pong, type Sender } from "./sender.ts";

const Event = z.object({ action: z.string() });

const Push = z.object({
  target: z.object({ repository: z.string(), tag: z.string().nullish() }),
  request: z.object({ host: z.string() }),
});

/** It cannot sign, and sends no header but the webhook's custom ones. */
export const acr: Sender = {
  title: "Azure Container Registry",
  proof: 'The token in the custom header "Authorization: Bearer TOKEN"',
  maxBytes: maxImageBytes,
  verify: (delivery, secret) => isSameSecret(delivery.bearerToken, secret),
  read(delivery): Notice {
    const { action } = delivery.read(Event);
    if (action !== "push") return action === "ping" ? pong : otherEvent(action);
    const { target, request } = delivery.read(Push);
    return imagePushes(target.tag ? [`${request.host}/${target.repository}:${target.tag}`] : []);
  },
};
