import { createHmac } from "node:crypto";
import type { NotificationConfig } from "../config/config.ts";
import type { Headline } from "./news.ts";
import type { Message, Notice } from "./notice.ts";

export function webhookMessage(notice: Notice, headline: Headline, { secret }: NotificationConfig): Message {
  const [event, id] = eventOf(notice, headline);
  const body = JSON.stringify({ event, ...notice });
  const signature = secret && createHmac("sha256", secret.reveal()).update(body).digest("hex");
  return {
    body,
    headers: {
      "x-towline-event": event,
      "x-towline-delivery": id,
      ...(signature && { "x-towline-signature-256": `sha256=${signature}` }),
    },
  };
}

/** Where a deploy's own end has stopped its rollout, it is told as any deploy's, for receivers that know no rollouts. */
function eventOf(notice: Notice, { state, id }: Headline): [event: string, id: string] {
  if ("lane" in notice) return [`lane.${state}`, id];
  if (notice.deploy.state === state) return [`deploy.${state}`, notice.deploy.id];
  return [`${notice.rollout ? "rollout" : "deploy"}.${state}`, id];
}
