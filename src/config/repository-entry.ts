import { isUnderPrefix, type NetworkUrl } from "../formats/git-url.ts";
import type { Config, RepositoryConfig } from "./config.ts";

/** The entry of `repositories` with the longest prefix of `url`. */
export function repositoryEntry(url: NetworkUrl, config: Config): RepositoryConfig {
  const depth = (prefix: string): number => prefix.replace(/^\w+:\/\//, "").split(/[/:]+(?=.)/).length;
  return (
    [...config.repositories]
      .filter(([prefix]) => isUnderPrefix(url, prefix))
      .sort(([a], [b]) => depth(b) - depth(a))[0]?.[1] ?? {}
  );
}
