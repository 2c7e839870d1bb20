import { z } from "zod";
import { isSameSecret } from "../auth/principal.ts";
import { imagePushes, maxImageBytes, type Notice, otherEvent, type Sender } from "./sender.ts";

const Data = z.object({ resources: z.array(z.object({ resource_url: z.string() })) });

/** By event type: Harbor's own format, and CloudEvents. */
const pushes = new Map<string, z.ZodType<z.infer<typeof Data>>>([
  ["PUSH_ARTIFACT", z.object({ event_data: Data }).transform(({ event_data }) => event_data)],
  ["harbor.artifact.pushed", z.object({ data: Data }).transform(({ data }) => data)],
]);

const Event = z.object({ type: z.string() });

export const harbor: Sender = {
  title: "Harbor",
  proof: "The Authorization header",
  maxBytes: maxImageBytes,
  verify: (delivery, secret) => isSameSecret(delivery.header("authorization"), secret),
  read(delivery): Notice {
    const { type } = delivery.read(Event);
    const schema = pushes.get(type);
    if (!schema) return otherEvent(type);
    return imagePushes(delivery.read(schema).resources.map(({ resource_url }) => resource_url));
  },
};
