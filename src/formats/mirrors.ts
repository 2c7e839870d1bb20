import { unescape as percentDecode } from "node:querystring";
import { PermanentError } from "../model/errors.ts";
import { parseRepository, type Repository } from "../model/image-reference.ts";
import { parseOciUrl } from "../model/oci-url.ts";
import { formatGitUrl, type GitUrl, withoutUserInfo } from "./git-url.ts";

/** What replaces each URL prefix. */
export type Mirrors = ReadonlyMap<string, string>;

export interface Mirrored {
  /** What is contacted. It has no password but the mirror's own. */
  address: string;
  /** The mirror as the config has it. */
  root: string;
}

const gitForm = /^(?:(?:https?|ssh|git):\/\/|(?:[^/:@]+@)?[^/:@]+:(?!\/\/))/;

/** Why an entry of `mirrors` could never work, if so. */
export function mirrorFault(prefix: string, mirror: string): string | undefined {
  if (prefix.startsWith("oci://")) {
    return /^(?:oci|https?):\/\/[^/@]+(?:\/|$)/.test(mirror)
      ? undefined
      : "must be a registry, such as oci://host/path/, or http://host/path/ for plain HTTP.";
  }
  if (!gitForm.test(prefix))
    return "is not the start of a URL, such as https://github.com/, git@github.com: or oci://ghcr.io/.";
  return gitForm.test(mirror) || mirror.startsWith("file:///")
    ? undefined
    : "must be the start of a URL, such as https://host/path/, ssh://host/path/ or file:///path/.";
}

export function gitMirror(url: GitUrl, mirrors: Mirrors): Mirrored | undefined {
  if (url.protocol === "file") return undefined;
  // The first spelling has no user, which under a prefix such as "ssh://" would become part of the path.
  const standard = { ...url, scp: false, path: url.path.replace(/^\/?/, "/") };
  return findMirror([{ ...standard, username: "" }, standard, url].map(formatGitUrl), mirrors);
}

/** For a file that is downloaded. The address that it gives lacks the query. */
export function fileMirror({ origin, pathname }: URL, mirrors: Mirrors): Mirrored | undefined {
  return findMirror([origin + pathname], mirrors);
}

/** `url` is an OCI reference as it was written. */
export function registryMirror(
  url: string,
  mirrors: Mirrors,
): { repository: Repository; isPlain: boolean } | undefined {
  const reference = parseOciUrl(url);
  const found =
    reference && findMirror([`oci://${reference.name}`, `oci://${reference.repository.id}`], mirrors);
  if (!found) return undefined;
  const [scheme, , host = "", ...path] = found.address.split("/");
  // Under the prefix "oci://" a host becomes part of a repository's name, where a port's colon cannot stand.
  const repository = parseRepository([host, ...path.map((step) => step.replace(":", "-"))].join("/"));
  if (repository && /[.:]|^localhost$/.test(host)) return { repository, isPlain: scheme === "http:" };
  throw new PermanentError(`The mirror of ${url} would be ${found.address}, which is not an OCI repository.`);
}

/** The addresses whose mirror `address` is. */
export function mirroredBy(address: string, mirrors: Mirrors): string[] {
  return [...mirrors].flatMap(([prefix, root]) => {
    const rest = restAfter(root, address);
    return rest === undefined ? [] : [joined(prefix, rest)];
  });
}

function joined(start: string, rest: string): string {
  return rest === "" || /[/:]$/.test(start) ? start + rest : `${start}/${rest}`;
}

/** By the longest prefix of any spelling of one address. What already lies in a mirror stays where it is. */
function findMirror(spellings: readonly string[], mirrors: Mirrors): Mirrored | undefined {
  const entries = [...mirrors, ...[...mirrors.values()].map((root) => [root, root] as const)];
  let best: { prefix: string; root: string; rest: string } | undefined;
  for (const [prefix, root] of entries) {
    if (best && prefix.length <= best.prefix.length) continue;
    const rest = spellings.map((address) => restAfter(prefix, address)).find((one) => one !== undefined);
    if (rest !== undefined) best = { prefix, root, rest };
  }
  if (!best || best.prefix === best.root) return undefined;
  const { root, rest } = best;
  if (climbs(rest)) throw new PermanentError(`${JSON.stringify(spellings[0])} would lead out of its mirror.`);
  return { root, address: joined(root, rest) };
}

/** A prefix counts by whole segments, and one that names a whole repository with or without its `.git`. */
function restAfter(written: string, address: string): string | undefined {
  const prefix = withoutUserInfo(written).replace(/^\w+:\/\/[^/@]*(?=\/|$)/, (origin) =>
    origin.toLowerCase(),
  );
  const bare = (url: string): string => url.replace(/(?:\.git)?\/?$/, "");
  if (bare(prefix) === bare(address)) return "";
  const start = /[/:]$/.test(prefix) ? prefix : `${prefix}/`;
  return address.startsWith(start) ? address.slice(start.length).replace(/^\/+/, "") : undefined;
}

/** Whether any reader of URLs or of paths could find a ".." in it, however often that decodes it. */
export function climbs(rest: string): boolean {
  let text = rest;
  for (let round = 0; round < 4; round++) {
    if (/\p{Cc}|(?:^|[/\\])\.\.\s*(?:[/\\?#;]|$)/u.test(text)) return true;
    const decoded = percentDecode(text);
    if (decoded === text) return false;
    text = decoded;
  }
  return true;
}
