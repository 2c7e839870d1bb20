import { z } from "zod";
import { isSameSecret } from "../auth/principal.ts";
import { imagePushes, maxImageBytes, type Notice, type Sender } from "./sender.ts";

/** No field names the event. Only a push has `updated_tags`. */
const Notification = z.object({ docker_url: z.string(), updated_tags: z.array(z.string()).nullish() });

/** It can neither sign nor set a header. */
export const quay: Sender = {
  title: "Quay",
  proof: "The URL's ?token=",
  maxBytes: maxImageBytes,
  verify: (delivery, secret) => isSameSecret(delivery.query("token"), secret),
  read(delivery): Notice {
    const { docker_url, updated_tags } = delivery.read(Notification);
    return imagePushes(updated_tags?.map((tag) => `${docker_url}:${tag}`) ?? []);
  },
};
