import type { Grant } from "../model/grants.ts";
import type { SecretSetting } from "./schema/fields.ts";
import type { GrantSetting, ListenAddress, ServerSetting } from "./schema/server.ts";
import { claimPatterns, personPrefix } from "./schema/sign-in.ts";
import type { Secret } from "./secret.ts";

export interface TokenConfig extends Grant {
  name: string;
  token: Secret;
}

export interface OidcConfig {
  issuer: string;
  clientId: string;
  clientSecret?: Secret | undefined;
  groupsClaim: string;
  nameClaim?: string | undefined;
  scopes?: string[] | undefined;
}

/** The CI jobs whose identity tokens say all this. */
export interface Jobs {
  kind: "job";
  name: string;
  issuer: string;
  audience: string;
  claims: [name: string, patterns: string[]][];
}

export type Grantee = { kind: "token" | "person" | "group"; name: string } | Jobs;

export interface GrantConfig extends Grant {
  to: Grantee;
}

export interface ServerConfig {
  listen: ListenAddress;
  publicUrl?: string | undefined;
  metricsByApp: boolean;
  tokens: TokenConfig[];
  oidc?: OidcConfig | undefined;
  grants: GrantConfig[];
}

/** Whether the config names no way to tell callers apart, so that each is an admin. */
export function isOpen({ tokens, oidc, grants }: ServerConfig): boolean {
  return tokens.length === 0 && oidc === undefined && grants.length === 0;
}

export function buildServer(
  { listen, publicUrl, metricsByApp = false, tokens = [], oidc, grants = [] }: ServerSetting,
  secret: (setting: SecretSetting) => Secret,
): ServerConfig {
  return {
    listen: listen ?? { host: "127.0.0.1", port: 8080 },
    publicUrl: publicUrl && withoutEndSlash(publicUrl),
    metricsByApp,
    tokens: tokens.map((token) => ({ name: token.name, ...rightsOf(token), token: secret(token.token) })),
    oidc: oidc && {
      ...oidc,
      issuer: withoutEndSlash(oidc.issuer),
      clientSecret: oidc.clientSecret ? secret(oidc.clientSecret) : undefined,
      groupsClaim: oidc.groupsClaim ?? "groups",
    },
    grants: grants.map((grant) => ({ to: granteeOf(grant), ...rightsOf(grant) })),
  };
}

/** Providers differ on whether their address ends with one. */
export function withoutEndSlash(url: string): string {
  return url.replace(/(?<!\/)\/+$/, "");
}

function rightsOf({ role, apps = ["*"], targets = ["*"] }: Pick<GrantSetting, keyof Grant>): Grant {
  return { role, apps, targets };
}

function granteeOf({
  group,
  user,
  token,
  name = "",
  issuer = "",
  audience = "",
  claims,
}: GrantSetting): Grantee {
  if (group) return { kind: "group", name: group };
  if (user) return { kind: "person", name: personPrefix + user };
  if (token) return { kind: "token", name: token };
  return { kind: "job", name, issuer: withoutEndSlash(issuer), audience, claims: claimPatterns(claims) };
}
