import type { RepositoryConfig } from "../../config/config.ts";
import { repositoryEntry } from "../../config/repository-entry.ts";
import { formatGitUrl, type GitUrl, isUnderPrefix, type NetworkUrl } from "../../formats/git-url.ts";
import type { SecretMask } from "../../model/secret-mask.ts";
import type { AccessFields } from "../../model/spec/source-access.ts";
import type { FetchRun } from "./fetch-run.ts";
import type { Login } from "./login.ts";

export interface HostCredentials {
  /** The value of an HTTP `Authorization` header. */
  authorization: string | undefined;
  sshKey: string | undefined;
  knownHosts: string | undefined;
  /** The path of a PEM file. */
  ca: string | undefined;
  /** The text of one, in its place. */
  authority?: string | undefined;
  /** Names the Secret that they came from, if they did. */
  origin?: string | undefined;
}

/** The run in which to read `written`. Its Secrets are for its own host, so a mirror elsewhere needs none of them. */
export async function loginToRepository(
  written: NetworkUrl,
  contacted: GitUrl,
  fields: AccessFields,
  run: FetchRun,
): Promise<FetchRun> {
  if (contacted.protocol === "file" || !isSameOrigin(written, contacted)) return run;
  const entry = repositoryEntry(contacted, run.context.config);
  return run.login(fields, {
    address: contacted,
    section: "repositories",
    hasCredentials: isConfigured(contacted, entry),
    hasAuthority: entry.ca !== undefined,
  });
}

/** From the login that the run was lent, else from the URL's entry. A password in the URL itself beats the entry's. */
export function credentialsFor(
  url: NetworkUrl,
  { context: { config, secrets }, lent }: FetchRun,
): HostCredentials {
  const entry = repositoryEntry(url, config);
  const login = lent && loginApplies(lent, url, entry) ? lent : undefined;
  const origin = login?.origin;
  if (url.protocol === "ssh") {
    const sshKey = login?.sshKey ?? entry.sshKey?.reveal();
    if (sshKey) secrets.add(sshKey);
    const knownHosts = login?.knownHosts ?? entry.knownHosts?.reveal();
    return { authorization: undefined, sshKey, knownHosts, ca: undefined, origin };
  }
  const authorization = authorizationFor(url, entry, login, secrets);
  return {
    authorization,
    sshKey: undefined,
    knownHosts: undefined,
    ca: entry.ca,
    authority: login?.authority,
    origin,
  };
}

export function isSameOrigin(a: NetworkUrl, b: NetworkUrl): boolean {
  return a.protocol === b.protocol && a.host === b.host;
}

/**
 * On its host, a login beats the config only for its own repository, and only with a credential of its own: the
 * config's are never sent on the strength of an authority or a host key that an app brings.
 */
function loginApplies(login: Login, url: NetworkUrl, entry: RepositoryConfig): boolean {
  if (!isSameOrigin(login.address, url)) return false;
  if (!isConfigured(url, entry)) return true;
  const credential = url.protocol === "ssh" ? login.sshKey : (login.password ?? login.bearerToken);
  return credential !== undefined && isUnderPrefix(url, formatGitUrl(login.address));
}

function isConfigured(url: NetworkUrl, entry: RepositoryConfig): boolean {
  return Boolean(url.protocol === "ssh" ? entry.sshKey : url.password || entry.password);
}

function authorizationFor(
  url: NetworkUrl,
  entry: RepositoryConfig,
  login: Login | undefined,
  secrets: SecretMask,
): string | undefined {
  if (login?.bearerToken && !login.password) return `Bearer ${login.bearerToken}`;
  const given =
    login ?? (url.password ? url : { username: entry.username, password: entry.password?.reveal() });
  if (!given.password) return undefined;
  // Hosts that take a token for a password still want some user's name.
  const pair = `${given.username ?? (url.username || "git")}:${given.password}`;
  for (const secret of [given.password, pair]) secrets.add(secret);
  return `Basic ${Buffer.from(pair).toString("base64")}`;
}
