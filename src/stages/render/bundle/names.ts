import { createHash } from "node:crypto";
import type { JsonMap } from "../../../model/json.ts";

// OLM's names, to the letter: operators look some of these objects up, and a cluster may move to or from OLM.

export function suffixed(base: string, suffix: string): string {
  return `${base.length + suffix.length > 63 ? base.slice(0, 62 - suffix.length) : base}-${suffix}`;
}

/** The digest is of `content` as Go's JSON encoder writes it, so the order of its keys counts. */
export function hashed(base: string, content: JsonMap): string {
  const json = JSON.stringify(content).replace(/[<>&]/g, (mark) => `\\u00${mark.charCodeAt(0).toString(16)}`);
  const digest = createHash("sha224").update(`${json}\n`).digest("hex");
  return suffixed(base, BigInt(`0x${digest}`).toString(36));
}

export function serviceName(deployment: string): string {
  // `suffixed` alone can give 64 characters, one too many for a Service.
  return suffixed(deployment.replaceAll(".", "-").slice(0, 55), "service");
}

/** Of the Certificate and of its Secret. */
export function certificateName(deployment: string): string {
  return suffixed(serviceName(deployment), "cert");
}
