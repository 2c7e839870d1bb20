import { unescape as percentDecode } from "node:querystring";
import { normalizeHost } from "../model/image-reference.ts";
import { matchesPattern } from "../model/pattern.ts";
import { climbs } from "./mirrors.ts";

/** A parsed address, so that a pattern is held against the very parts that are contacted. */
export interface Address {
  protocol: "https" | "http" | "ssh" | "git" | "oci" | "file";
  /** In lower case, with its port unless that is the protocol's default. Empty for a local path. */
  host: string;
  path: string;
  /** Counts only for SSH, where it decides what the path means. */
  username?: string;
  /** Its path may have a final `.git` or not. */
  isGit?: boolean;
}

/** Each part is matched by itself, so that no `*` reaches from the host into the path. */
interface Pattern {
  /** Absent for any but `file`. */
  protocol: string | undefined;
  username: string | undefined;
  host: string;
  /** Without slashes at its ends. */
  path: string;
}

const defaultPorts: Record<string, string> = { https: ":443", http: ":80", ssh: ":22", git: ":9418" };

/** Whether the pattern names the address, or something that it lies below. A spelling that is in doubt matches only `*`. */
export function allowsAddress(text: string, address: Address): boolean {
  if (text === "*") return true;
  const { protocol, username, host, path } = readPattern(text);
  const usualPort = defaultPorts[address.protocol] ?? "";
  return (
    (address.protocol === "file" ? protocol === "file" : matchesPattern(protocol ?? "*", address.protocol)) &&
    (address.protocol !== "ssh" || matchesPattern(username ?? "*", address.username ?? "")) &&
    [address.host, address.host + usualPort].some((one) => matchesPattern(host, one)) &&
    !climbs(address.path) &&
    coversPath(path, trimmed(address.path), address)
  );
}

/** The same for a denial, which holds for every protocol, port, user and spelling that a host might take for it. */
export function deniesAddress(text: string, address: Address): boolean {
  // Here a `*` may cross the host, which can only deny more.
  const whole = `${address.protocol}://${address.host}/${plain(address.path)}`;
  if (matchesPattern(text.toLowerCase(), whole)) return true;
  const { protocol, host, path } = readPattern(text);
  const bareHost = (name: string): string => normalizeHost(name.replace(/\.?(?::[\d*]+)?$/, ""));
  return (
    (protocol === "file") === (address.protocol === "file") &&
    matchesPattern(bareHost(host), bareHost(address.host)) &&
    (climbs(address.path) || coversPath(plain(path), plain(address.path), address))
  );
}

function coversPath(pattern: string, path: string, address: Address): boolean {
  const bare = path.replace(/\/?\.git$/, "");
  // With its slash, a chart repository is the very directory that "charts/*" names.
  const others = address.isGit ? [bare, `${bare}.git`] : address.path.endsWith("/") ? [`${path}/`] : [];
  return (
    pattern === "" ||
    [path, ...others].some((one) => matchesPattern(pattern, one)) ||
    matchesPattern(`${pattern}/*`, path)
  );
}

function readPattern(text: string): Pattern {
  const [, local] = /^(?:file:\/\/|(?=\/))(.*)$/is.exec(text) ?? [];
  if (local !== undefined) {
    const path = trimmed(text.startsWith("/") ? local : percentDecode(local));
    return { protocol: "file", username: undefined, host: "", path };
  }
  const [, scheme, rest = ""] = /^(?:([\w+*]+):\/\/)?(.*)$/s.exec(text) ?? [];
  // As in git, a colon before the first slash makes SSH of it, unless a port follows.
  const scp = scheme ? null : /^((?:[^/]*@)?(?:\[[^/]*\]|[^/:[]+)):(?!\d+(?:\/|$))(.*)$/s.exec(rest);
  const [, authority = "", path = ""] = scp ?? /^([^/]*)(.*)$/s.exec(rest) ?? [];
  const protocol = scp ? "ssh" : scheme?.toLowerCase().replace(/^(?:git\+ssh|ssh\+git)$/, "ssh");
  const at = authority.lastIndexOf("@");
  const host = authority.slice(at + 1).toLowerCase();
  return {
    protocol,
    username: at < 0 ? undefined : authority.slice(0, at),
    host: protocol === "oci" ? normalizeHost(host) : host,
    // A limit is on a repository, at whichever tag or digest.
    path: trimmed(protocol === "oci" ? path.replace(/[:@][^/]*$/, "") : path),
  };
}

function trimmed(path: string): string {
  return path.split("/").filter(Boolean).join("/");
}

/** As the most lenient host would read it. `climbs` has ruled out more rounds of decoding. */
function plain(path: string): string {
  const decoded = percentDecode(percentDecode(percentDecode(path)));
  const steps = decoded.toLowerCase().split(/[/\\]/);
  return steps
    .map((step) =>
      step
        .replace(/[;?#].*/s, "")
        .trim()
        .replace(/\.git$/, ""),
    )
    .filter((step) => step !== "" && step !== ".")
    .join("/");
}
