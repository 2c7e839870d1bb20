import { unescape as percentDecode } from "node:querystring";
import type { ForgeConfig } from "../config/forge.ts";
import type { ForgeKind } from "../config/schema/forge.ts";
import { formatGitUrl, type NetworkUrl } from "../formats/git-url.ts";
import { PermanentError } from "../model/errors.ts";

/** Where a repository's API is, and what the repository is called there. */
export interface Address {
  root: string;
  /** Such as `acme`, or on GitLab `acme/platform`. */
  owner: string;
  name: string;
}

const apiPaths: Record<ForgeKind, string> = {
  github: "/api/v3",
  gitlab: "/api/v4",
  gitea: "/api/v1",
  forgejo: "/api/v1",
};

export function addressOf(url: NetworkUrl, { kind, api }: Pick<ForgeConfig, "kind" | "api">): Address {
  const segments = url.path
    .replace(/\.git\/*$/, "")
    .split("/")
    .filter(Boolean);
  const isWeb = url.protocol === "http" || url.protocol === "https";
  // GitLab's groups nest, so only `api` can tell which part of a path is the forge's own.
  const depth = kind === "gitlab" ? (isWeb ? ownDepth(segments, api) : 0) : Math.max(0, segments.length - 2);
  const path = segments.slice(depth).map((segment) => percentDecode(segment));
  const [owner, name] = [path.slice(0, -1).join("/"), path.at(-1)];
  if (!owner || !name)
    throw new PermanentError(`${formatGitUrl(url)} does not name an owner and a repository.`);
  if (api) return { root: api, owner, name };

  const host = isWeb
    ? url.host
    : url.host.replace(/:\d+$/, "").replace(/^(?:ssh|altssh)\.(?=git(?:hub|lab)\.com$)/, "");
  if (kind === "github" && /^github\.com$|\.ghe\.com$/.test(host))
    return { root: `https://api.${host}`, owner, name };
  const site = isWeb
    ? [`${url.protocol}://${host}`, ...segments.slice(0, depth)].join("/")
    : `https://${host}`;
  return { root: site + apiPaths[kind], owner, name };
}

function ownDepth(segments: readonly string[], api: string | undefined): number {
  const own = api ? new URL(api).pathname.split("/").slice(1, -2) : [];
  return own.every((segment, index) => segment === segments[index]) ? own.length : 0;
}
