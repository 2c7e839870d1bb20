import { randomBytes } from "node:crypto";

/** A name that no other test uses, fit for a namespace, an app, a repository or a Redis prefix. */
export function uniqueName(stem = "test") {
  return `${stem}-${randomBytes(4).toString("hex")}`;
}
