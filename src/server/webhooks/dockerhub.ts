import { z } from "zod";
import { dockerHub } from "../../model/image-reference.ts";
import { isSameSecret } from "../auth/principal.ts";
import { imagePushes, maxImageBytes, type Notice, type Sender } from "./sender.ts";

const Push = z.object({
  push_data: z.object({ tag: z.string().nullish() }),
  repository: z.object({ repo_name: z.string() }),
});

/** It can neither sign nor set a header. Its `callback_url` is never called. */
export const dockerhub: Sender = {
  title: "Docker Hub",
  proof: "The URL's ?token=",
  maxBytes: maxImageBytes,
  verify: (delivery, secret) => isSameSecret(delivery.query("token"), secret),
  read(delivery): Notice {
    const { push_data, repository } = delivery.read(Push);
    return imagePushes([`${dockerHub}/${repository.repo_name}${push_data.tag ? `:${push_data.tag}` : ""}`]);
  },
};
