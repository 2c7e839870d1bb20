import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { ProviderConfig } from "../../../config/discover.ts";
import { type JsonMap, stringAt } from "../../../model/json.ts";
import { isOciUrl } from "../../../model/oci-url.ts";
import { isOwnLocation } from "../../own-source.ts";
import type { Survey } from "../../provider.ts";
import { limitsOnReading, type Readers } from "../../reading/limits.ts";
import type { Repository } from "../../reading/repository.ts";

/** A repository at a revision, as the keys of a `source` without a `path`. */
export function locationOf(
  provider: ProviderConfig,
  repoURL: string,
  revision: string,
  secret: JsonMap | undefined,
): JsonMap {
  const { git, dir } = provider.source;
  const isOwn = isOwnLocation(provider, repoURL);
  const login: JsonMap = secret && !isOwn ? { secret } : {};
  const range = /[*^~<>=|, ]|^v?\d+(?:\.\d+)?\.[xX](?:\.[xX])?$/.test(revision) && { range: revision };
  const isDefault = revision === "" || revision === "HEAD";
  if (isOciUrl(repoURL)) {
    const version =
      range || isDefault ? "" : `${revision.includes(":") ? "@" : ":"}${revision.replace("+", "_")}`;
    return { oci: repoURL + version, ...range, ...login };
  }
  if (isOwn && dir !== undefined) return { dir };
  return { git: (isOwn && git) || repoURL, ...(range || (!isDefault && { ref: revision })), ...login };
}

/** No project keeps a discovery from its entry's repository, which the projects themselves come out of. A team does. */
export function openLocation(survey: Survey, source: JsonMap, readers: Readers): Promise<Repository> {
  const { provider, repository, repositories } = survey;
  const isOwn = isOwnLocation(provider, addressOf(source));
  const limits = limitsOnReading(survey, isOwn ? { apps: readers.apps } : readers);
  if (limits.length === 0 && isDeepStrictEqual(source, provider.source)) return Promise.resolve(repository);
  return repositories.open({ source, ...(source.secret && { cluster: provider.cluster }) }, limits);
}

export function addressOf(location: JsonMap): string {
  return stringAt(location, ["git"]) ?? stringAt(location, ["oci"]) ?? stringAt(location, ["dir"]) ?? "";
}

/** A path from a repository's root, as the listing spells it. */
export function cleanPath(path: string): string {
  return posix.join(".", `${path}/`).slice(0, -1);
}

export function withPath(location: JsonMap, path: string): JsonMap {
  return path === "." ? location : { ...location, path };
}
