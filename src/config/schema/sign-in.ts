import { z } from "zod";
import { isConfidential } from "../../model/loopback.ts";
import { SecretSetting, section, Text } from "./fields.ts";

/** Begins the name of each person, and of no token, job or group. */
export const personPrefix = "user:";

export const IssuerUrl = z
  .string()
  .refine(isConfidential, "must be an https:// URL. Plain http:// is for loopback only.")
  .refine((url) => !/[?#@]/.test(url), "must have no user, query or fragment.");

export const OidcSetting = section({
  issuer: IssuerUrl.describe("The provider, which serves /.well-known/openid-configuration below this URL."),
  clientId: Text,
  clientSecret: SecretSetting.optional().describe("Left out for a public client."),
  groupsClaim: Text.optional().describe("The claim that lists a person's groups. By default groups."),
  nameClaim: Text.optional().describe(
    "The claim that names a person. By default preferred_username, else a verified email, else sub.",
  ),
  scopes: z
    .array(Text)
    .optional()
    .describe(
      "Asked for beside openid. By default those of profile, email and groups that the provider has.",
    ),
});

const ClaimValue = z.union([Text, z.number(), z.boolean()]);

export const ClaimsSetting = z.record(Text, z.union([ClaimValue, z.array(ClaimValue).min(1)]));

/** Each claim's patterns, of which one must match. */
export function claimPatterns(claims: z.infer<typeof ClaimsSetting> = {}): [string, string[]][] {
  return Object.entries(claims).map(([name, values]) => [name, [values].flat().map(String)]);
}

/** Any customer of a CI platform can get a token with its issuer, and with the audience of their choice. */
export function tellsJobsApart([name, patterns]: [string, string[]]): boolean {
  return name !== "iss" && name !== "aud" && patterns.every((pattern) => /[^*]/.test(pattern));
}
