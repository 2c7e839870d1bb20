import { z } from "zod";
import { SecretRef } from "./source-access.ts";

/** Public keys. A file's `name` is as the config spells it, and `path` is where that is on the machine that loaded it. */
export const PublicKeys = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("text"), text: z.string() }),
  z.object({ kind: z.literal("env"), name: z.string() }),
  z.object({ kind: z.literal("file"), name: z.string(), path: z.string() }),
]);
export type PublicKeys = z.infer<typeof PublicKeys>;
export type LocalKeys = Exclude<PublicKeys, { kind: "text" }>;

export const keyFields = ["allowedSigners", "gpgKeys", "cosignKey"] as const;
export type KeyField = (typeof keyFields)[number];

/** The program that each kind of key needs. */
export const verifiers: Record<KeyField, string> = {
  allowedSigners: "ssh-keygen",
  gpgKeys: "gpg",
  cosignKey: "cosign",
};

export const Signed = z.enum(["commit", "tag", "both"]);
export type Signed = z.infer<typeof Signed>;

/** Any one of its keys must have signed. */
export const Verification = z.strictObject({
  allowedSigners: PublicKeys.optional(),
  gpgKeys: PublicKeys.optional(),
  cosignKey: PublicKeys.optional(),
  /** Holds keys, in Flux's format. */
  secret: SecretRef.optional(),
  /** Absent when either a commit or its tag will do. */
  signed: Signed.optional(),
});
export type Verification = z.infer<typeof Verification>;

/** Each must pass: an app's own, and that of the entry which discovered it. */
export const verifyField = z.array(Verification).min(1).optional();

export function localKeysOf(verification: Verification): LocalKeys[] {
  return keyFields.flatMap((field) => verification[field] ?? []).filter((keys) => keys.kind !== "text");
}
