import { z } from "zod";
import { Role } from "../../model/role.ts";
import { SecretSetting, section, Text } from "./fields.ts";
import {
  ClaimsSetting,
  claimPatterns,
  IssuerUrl,
  OidcSetting,
  personPrefix,
  tellsJobsApart,
} from "./sign-in.ts";

const addressRule = 'must be a host and a port, such as 127.0.0.1:8080 or "[::]:8080".';

export const ListenAddress = z
  .string(addressRule)
  .regex(/^(?:[\w.-]*|\[[\da-fA-F:.]+\]):\d{1,5}$/, addressRule)
  .transform((text) => {
    const colon = text.lastIndexOf(":");
    return {
      host: text.slice(0, colon).replace(/[[\]]/g, "") || "0.0.0.0",
      port: Number(text.slice(colon + 1)),
    };
  })
  .refine(({ port }) => port <= 65_535, "must have a port of at most 65535.");
export type ListenAddress = z.infer<typeof ListenAddress>;

export const Patterns = z.array(Text).min(1, "must list at least one pattern, or be left out to mean all.");

const rights = {
  role: Role,
  apps: Patterns.optional().describe("The apps that it sees, where * is any text. By default all."),
  targets: Patterns.optional().describe("The targets that it sees, where * is any text. By default all."),
};

const Token = section({
  name: Text.describe("Recorded on each deploy that the token asks for."),
  token: SecretSetting,
  ...rights,
});

const Grant = section({
  group: Text.optional().describe("For the people in this group at the provider."),
  user: Text.optional().describe(`For one person, by the name that follows "${personPrefix}".`),
  token: Text.optional().describe("For the token of this name."),
  issuer: IssuerUrl.optional().describe("For CI jobs with an identity token from this issuer."),
  name: Text.optional().describe("With issuer: recorded on each deploy that such a job asks for."),
  audience: Text.optional().describe("With issuer: what the token must be made out to."),
  claims: ClaimsSetting.optional().describe(
    "With issuer: all must match. In a value * is any text, and of a list any one will do.",
  ),
  ...rights,
}).superRefine((grant, context) => {
  const refuse = (message: string, ...path: string[]): void =>
    context.addIssue({ code: "custom", path, message });
  if ([grant.group, grant.user, grant.token, grant.issuer].filter(Boolean).length !== 1)
    return refuse("must have exactly one of group, user, token and issuer.");
  for (const key of ["name", "audience", "claims"] as const) {
    if (grant[key] && !grant.issuer) refuse("goes only with issuer.", key);
    if (!grant[key] && grant.issuer) refuse(`has an issuer, so it needs ${key} too.`);
  }
  if (grant.claims && !claimPatterns(grant.claims).some(tellsJobsApart))
    refuse("must tell your jobs from all others at that issuer, as {repository: acme/shop} does.", "claims");
});
export type GrantSetting = z.infer<typeof Grant>;

export const ServerSetting = section({
  listen: ListenAddress.optional().describe(
    "By default 127.0.0.1:8080. Without tokens, oidc or grants, it must be loopback.",
  ),
  publicUrl: z
    .url({ protocol: /^https?$/, error: "must be an http:// or https:// URL." })
    .optional()
    .describe("Where people reach the dashboard, for sign-in and for links in notifications."),
  metricsByApp: z
    .boolean()
    .optional()
    .describe("Whether /metrics also gives each lane's health, drift and running images."),
  tokens: z
    .array(Token)
    .superRefine((tokens, context) => {
      for (const [at, { name }] of tokens.entries()) {
        if (tokens.findIndex((token) => token.name === name) === at) continue;
        context.addIssue({ code: "custom", path: [at, "name"], message: "is the name of an earlier token." });
      }
    })
    .optional()
    .describe("Who may use the HTTP API."),
  oidc: OidcSetting.optional().describe("Lets people sign in through an OpenID Connect provider."),
  grants: z.array(Grant).optional().describe("The roles of people, CI jobs and tokens. They add up."),
}).superRefine(({ tokens = [], oidc, grants = [] }, context) => {
  const refuse = (message: string, ...path: (string | number)[]): void =>
    context.addIssue({ code: "custom", path, message });
  const isToken = (name: string): boolean => tokens.some((token) => token.name === name);
  const checkPrefix = (name: string | undefined, ...path: (string | number)[]): void => {
    if (oidc && name?.startsWith(personPrefix))
      refuse(
        `must not begin with "${personPrefix}", which Towline puts before the names of people.`,
        ...path,
      );
  };
  for (const [at, { name }] of tokens.entries()) checkPrefix(name, "tokens", at, "name");
  for (const [at, grant] of grants.entries()) {
    if (grant.token && !isToken(grant.token)) refuse("names none of server.tokens.", "grants", at, "token");
    if (grant.name && isToken(grant.name)) refuse("is the name of a token.", "grants", at, "name");
    if ((grant.group || grant.user) && !oidc)
      refuse("is for people, who need server.oidc to sign in.", "grants", at);
    for (const key of ["name", "group", "user"] as const) checkPrefix(grant[key], "grants", at, key);
  }
});
export type ServerSetting = z.infer<typeof ServerSetting>;
