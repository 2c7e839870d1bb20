import { isAbsolute, posix } from "node:path";
import { fileURLToPath } from "node:url";
import { PermanentError } from "../model/errors.ts";

/** A repository on this machine. */
export interface LocalUrl {
  protocol: "file";
  path: string;
}

export interface NetworkUrl {
  protocol: "https" | "http" | "ssh" | "git";
  /** In lower case, with its port unless that is the protocol's default. */
  host: string;
  /** Starts with a slash, except in the form `host:path`. */
  path: string;
  /** Written `host:path`, where a path without a leading slash starts in the user's home. */
  scp: boolean;
  username: string;
  password: string;
}

export type GitUrl = LocalUrl | NetworkUrl;

const defaultPorts = { https: "443", http: "80", ssh: "22", git: "9418" } as const;
const protocols = new Map<string, NetworkUrl["protocol"]>([
  ["https", "https"],
  ["http", "http"],
  ["ssh", "ssh"],
  ["git+ssh", "ssh"],
  ["ssh+git", "ssh"],
  ["git", "git"],
]);
/** As long as a path on Linux. It bounds the time that the patterns below can take. */
const longestUrl = 4096;
const hostName = /^(?:\w[\w.-]*|\[[\da-f:.]+\])(?::\d+)?$/i;
const scpForm = /^(?:([^/:]+)@)?(\[[^\]/]+\]|[^/:@]+):(?!:|\/\/)(.*)$/;

/** Reads a URL in any of git's forms, and refuses one that git or ssh could take for an option or a command. */
export function parseGitUrl(text: string): GitUrl {
  const url = readUrl(text);
  if (url) return url;
  if (text.length > longestUrl)
    throw new PermanentError(`A git URL is past the limit of ${longestUrl} characters.`);
  // The fault may be a password with a slash, so all up to the last "@" is left out.
  const shown = text.replace(/^([^/]*\/\/[^/:]*):.*@/s, "$1@");
  throw new PermanentError(
    `${JSON.stringify(withoutUserInfo(shown))} is not a git URL. ` +
      "Use https://host/path, ssh://host/path, user@host:path, file:///path or an absolute path.",
  );
}

export function isLocalGitUrl(text: string): boolean {
  return readUrl(text)?.protocol === "file";
}

export function readUrl(text: string): GitUrl | undefined {
  if (text.length > longestUrl || /\p{Cc}/u.test(text)) return undefined;
  if (isAbsolute(text)) return { protocol: "file", path: text };
  try {
    if (/^file:\/\//i.test(text)) return readUrl(fileURLToPath(text));
    const url = /^[a-z+]+:\/\//i.test(text) ? readStandardForm(new URL(text)) : readScpForm(text);
    return url && isHarmless(url) && formatGitUrl(url).length <= longestUrl ? url : undefined;
  } catch {
    return undefined;
  }
}

function readStandardForm(url: URL): NetworkUrl | undefined {
  const protocol = protocols.get(url.protocol.slice(0, -1));
  if (!protocol || url.search || url.hash) return undefined;
  return {
    protocol,
    host: (url.port === defaultPorts[protocol] ? url.hostname : url.host).toLowerCase(),
    // With no slash, a path that is joined to it would become part of the host.
    path: url.pathname || "/",
    scp: false,
    username: decodeURIComponent(url.username),
    password: decodeURIComponent(url.password),
  };
}

function readScpForm(text: string): NetworkUrl | undefined {
  const [, username = "", host, path = ""] = scpForm.exec(text) ?? [];
  if (!host) return undefined;
  return { protocol: "ssh", host: host.toLowerCase(), path, scp: true, username, password: "" };
}

function isHarmless({ protocol, host, path, username }: NetworkUrl): boolean {
  // A server that resolved ".." would serve another repository than the one whose credentials were chosen.
  if (!hostName.test(host) || /^-|(?:^|\/|%2f)(?:\.|%2e){2}(?:\/|%2f|$)/i.test(path)) return false;
  return protocol === "ssh" ? /^(?:\w[\w.@+-]*)?$/.test(username) : !/\p{Cc}/u.test(username);
}

/** Text that may be a URL, made fit for a message. */
export function withoutUserInfo(text: string): string {
  return text.replace(/(https?:\/\/)[^/\s]*@/gi, "$1").replace(/(:\/\/[^/:@\s]*):[^/\s]*@/g, "$1@");
}

/** The URL for git's command line and for messages. It has no password, and over HTTP no user either. */
export function formatGitUrl(url: GitUrl): string {
  if (url.protocol === "file") return url.path;
  const user = url.protocol === "ssh" && url.username ? `${url.username}@` : "";
  return url.scp ? `${user}${url.host}:${url.path}` : `${url.protocol}://${user}${url.host}${url.path}`;
}

/** Whether `url` is the repository `prefix` or lies below it. The user and a final `.git` do not count. */
export function isUnderPrefix(url: NetworkUrl, prefix: string): boolean {
  const parent = readUrl(prefix);
  if (parent?.protocol !== url.protocol || parent.host !== url.host) return false;
  const segments = (path: string): string[] =>
    path
      .replace(/\.git\/*$/, "")
      .split("/")
      .filter(Boolean);
  const own = segments(url.path);
  return segments(parent.path).every((segment, index) => segment === own[index]);
}

/** A submodule's URL. One that starts with `./` or `../` is relative to its parent's, and stays on that host. */
export function submoduleUrl(parent: GitUrl, text: string): GitUrl {
  if (!/^\.\.?\//.test(text)) return parseGitUrl(text);
  const path = posix.join(parent.path, text);
  const url = parseGitUrl(formatGitUrl({ ...parent, path }));
  if (url.protocol === "file" || parent.protocol === "file") return url;
  return { ...url, username: parent.username, password: parent.password };
}

/** Refuses what is not the name of one ref or commit: an option, a refspec, a pattern, `main~1`. */
export function checkRef(ref: string): void {
  if (/^$|^[-+/.]|^@$|[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/[/.]|\.lock(?:\/|$)|[/.]$/u.test(ref)) {
    throw new PermanentError(`${JSON.stringify(ref)} is not the name of a branch, a tag or a commit.`);
  }
}
