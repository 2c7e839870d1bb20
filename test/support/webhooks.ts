import { createHmac } from "node:crypto";
import { SenderName } from "../../src/config/schema/triggers.ts";
import type { Call } from "./server.ts";

export const webhookSecret = "only-for-webhook-tests";

/** The `webhooks` key, with every route on. */
export const allWebhooks = Object.fromEntries(
  SenderName.options.map((name) => [name, { secret: webhookSecret }]),
);

export function sign(body: string, secret = webhookSecret) {
  return createHmac("sha256", secret).update(body).digest("hex");
}

/** The arguments for a test server's `call`. */
export type Sent = [route: string, call: Call];

export function fromGitHub(event: string, payload: object | string, secret = webhookSecret): Sent {
  const body = typeof payload === "string" ? payload : JSON.stringify(payload);
  const headers = { "x-github-event": event, "x-hub-signature-256": `sha256=${sign(body, secret)}` };
  return ["POST /webhooks/github", { body, headers }];
}

export function pushPayload(url: string, fields: object = {}) {
  const repository = { clone_url: url, default_branch: "main" };
  return { ref: "refs/heads/main", after: "1".repeat(40), repository, ...fields };
}

export function gitHubPush(url: string, fields: object = {}): Sent {
  return fromGitHub("push", pushPayload(url, fields));
}

/** What CNCF Distribution sends for a push to `HOST/PATH`. */
export function registryPush(image: string, tag: string, secret = webhookSecret): Sent {
  const [host, ...path] = image.split("/");
  const event = { action: "push", target: { repository: path.join("/"), tag }, request: { host } };
  const headers = {
    authorization: `Bearer ${secret}`,
    "content-type": "application/vnd.docker.distribution.events.v1+json",
  };
  return ["POST /webhooks/registry", { body: { events: [event] }, headers }];
}
