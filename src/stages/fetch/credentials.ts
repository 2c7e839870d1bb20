import type { Config, RepositoryConfig } from "../../config/config.ts";
import { isUnderPrefix, type NetworkUrl } from "../../formats/git-url.ts";
import type { StageContext } from "../stage.ts";

export interface HostCredentials {
  /** The value of an HTTP `Authorization` header. */
  authorization: string | undefined;
  sshKey: string | undefined;
  knownHosts: string | undefined;
  /** The path of a PEM file. */
  ca: string | undefined;
}

/** The entry of `repositories` with the longest prefix of `url`. */
export function repositoryEntry(url: NetworkUrl, config: Config): RepositoryConfig {
  const depth = (prefix: string): number => prefix.replace(/^\w+:\/\//, "").split(/[/:]+(?=.)/).length;
  return (
    [...config.repositories]
      .filter(([prefix]) => isUnderPrefix(url, prefix))
      .sort(([a], [b]) => depth(b) - depth(a))[0]?.[1] ?? {}
  );
}

/** From the URL's entry. A password in the URL itself wins. */
export function credentialsFor(url: NetworkUrl, { config, secrets }: StageContext): HostCredentials {
  const entry = repositoryEntry(url, config);
  if (url.protocol === "ssh") {
    const sshKey = entry.sshKey?.reveal();
    if (sshKey) secrets.add(sshKey);
    return { authorization: undefined, sshKey, knownHosts: entry.knownHosts?.reveal(), ca: undefined };
  }
  const password = url.password || entry.password?.reveal();
  // Hosts that take a token for a password still want some user's name.
  const username = url.password ? url.username : (entry.username ?? (url.username || "git"));
  const pair = password && `${username}:${password}`;
  for (const secret of [password, pair]) if (secret) secrets.add(secret);
  const authorization = pair && `Basic ${Buffer.from(pair).toString("base64")}`;
  return { authorization, sshKey: undefined, knownHosts: undefined, ca: entry.ca };
}
