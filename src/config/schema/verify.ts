import type { z } from "zod";
import { Signed } from "../../model/spec/verify.ts";
import { SecretSetting, section } from "./fields.ts";
import { accessOptions } from "./source-access.ts";

export const VerifySetting = section({
  allowedSigners: SecretSetting.optional().describe(
    "SSH keys that may sign in git, as in an allowed signers file.",
  ),
  gpgKeys: SecretSetting.optional().describe("Public GPG keys that may sign in git."),
  cosignKey: SecretSetting.optional().describe("Public cosign keys that may sign an OCI artifact or chart."),
  secret: accessOptions.secret.describe("A Secret in the app's cluster, with public keys in Flux's format."),
  signed: Signed.optional().describe("What must be signed in git. By default the commit or its tag."),
})
  .optional()
  .describe("Refuses a revision that none of these keys has signed.");
export type VerifySetting = z.infer<typeof VerifySetting>;
