import type { Config } from "../../config/config.ts";
import { readableSecrets, type Secret } from "../../config/secret.ts";
import { UsageError } from "../../model/errors.ts";

/** Refuses a config whose webhooks could never be verified. */
export function checkWebhooks({ webhooks }: Config): void {
  for (const [name, secrets] of webhooks) {
    if (secrets.some((secret) => secret.reveal().trim() === ""))
      throw new UsageError(`webhooks.${name}.secret is empty.`);
  }
}

/** A file may have been emptied since the config was checked, and anyone can sign with an empty key. */
export function usableSecrets(secrets: readonly Secret[]): string[] {
  return readableSecrets(secrets)
    .map((secret) => secret.trim())
    .filter(Boolean);
}
