import { createHmac, timingSafeEqual } from "node:crypto";
import { parseImageReference } from "../../model/image-reference.ts";
import type { GitPush, ImagePush, PullRequestEvent } from "../../triggers/events.ts";
import type { Delivery } from "./delivery.ts";

export type Notice =
  | { kind: "git"; push: GitPush }
  | { kind: "images"; pushes: ImagePush[] }
  | { kind: "pull-request"; event: PullRequestEvent }
  | { kind: "ignored"; reason: string };

/** One service's way of proving who it is and of saying what happened. */
export interface Sender {
  title: string;
  /** Where the proof is expected, for the message that refuses a delivery. */
  proof: string;
  maxBytes: number;
  /** In constant time. */
  verify(delivery: Delivery, secret: string): boolean;
  read(delivery: Delivery): Notice;
}

/** GitHub sends no larger payload. */
export const maxGitBytes = 25 * 2 ** 20;
export const maxImageBytes = 2 ** 20;

/** Whether `signature` is the HMAC-SHA256 of the content, behind `prefix`. */
export function isSigned(
  signature: string,
  key: string | Buffer,
  content: string | Buffer,
  { prefix = "", encoding = "hex" }: { prefix?: string; encoding?: "hex" | "base64" } = {},
): boolean {
  if (signature === "" || !signature.startsWith(prefix)) return false;
  const given = Buffer.from(signature.slice(prefix.length));
  const expected = Buffer.from(createHmac("sha256", key).update(content).digest(encoding));
  return given.length === expected.length && timingSafeEqual(given, expected);
}

export function ignored(reason: string): Notice {
  return { kind: "ignored", reason };
}

export function otherEvent(event: string): Notice {
  return ignored(`The event ${JSON.stringify(event.slice(0, 100))} deploys nothing.`);
}

export const pong = ignored("This is a ping. The webhook works.");

/** Git gives a deleted ref an id of zeros. */
export function isDeletion(commit: string): boolean {
  return /^0+$/.test(commit);
}

/** `refs` leaves out those that were deleted. */
export function gitPush(
  urls: (string | null | undefined)[],
  refs: string[],
  defaultBranch?: string | null,
): Notice {
  if (refs.length === 0) return ignored("A deleted branch or tag deploys nothing, and removes nothing.");
  const known = urls.flatMap((url) => url || []);
  if (known.length === 0) return ignored("The push gives no URL for its repository.");
  return { kind: "git", push: { urls: known, refs, defaultBranch: defaultBranch ?? undefined } };
}

export function pullRequestChange(
  urls: (string | null | undefined)[],
  event: Omit<PullRequestEvent, "urls">,
): Notice {
  const known = urls.flatMap((url) => url || []);
  if (known.length === 0) return ignored("The pull request gives no URL for its repository.");
  return { kind: "pull-request", event: { urls: known, ...event } };
}

/** A manifest that is pushed by its digest, as each platform of an image is, changes no tag. */
export function imagePushes(images: readonly string[]): Notice {
  const pushes = images
    .flatMap((image) => parseImageReference(image) ?? [])
    .filter(({ digest, tag }) => tag || !digest);
  return pushes.length > 0 ? { kind: "images", pushes } : ignored("No tag was pushed.");
}
