/** A directory in a git repository, as a kustomization names one. */
export interface RemoteBase {
  url: string;
  ref: string | undefined;
  path: string;
  /** The text marks where the repository ends, and so cannot be the address of a plain file. */
  marked: boolean;
}

export function isHttpUrl(text: string): boolean {
  return /^https?:\/\//i.test(text);
}

/** Nothing for text that Kustomize takes for a local path. */
export function parseRemoteBase(text: string): RemoteBase | undefined {
  const [address = "", ...query] = text.replace(/^git::/i, "").split("?");
  const host = splitHost(address);
  if (!host?.rest) return undefined;
  const { prefix, rest } = host;
  const marked =
    /^(.*?_git\/[^/]*)\/*(.*)$/.exec(rest) ??
    /^(.*?)\/\/(.*)$/.exec(rest) ??
    /^(.*?\.git)(?:\/|$)(.*)$/.exec(rest);
  // With no mark, a repository is "owner/name", or all of a local path.
  const unmarked = /^file:/i.test(prefix) ? null : /^(\/?[^/]+\/[^/]+)\/(.*)$/.exec(rest);
  const [, repository = rest, path = ""] = marked ?? unmarked ?? [];
  const options = new URLSearchParams(query.join("?"));
  return {
    url: prefix + repository,
    ref: options.get("ref") || options.get("version") || undefined,
    path: path.replace(/^\/+/, "") || ".",
    marked: marked !== null,
  };
}

function splitHost(address: string): { prefix: string; rest: string } | undefined {
  const github = /^(ssh:\/\/|https?:\/\/)?([a-z][a-z\d-]*@)?github\.com[:/](?!\d+\/)(.*)$/i.exec(address);
  if (github) {
    const [, scheme = "", user = "", rest = ""] = github;
    const overSsh = scheme ? /^ssh/i.test(scheme) : user !== "";
    return { prefix: overSsh ? `${user}github.com:` : `https://${user}github.com/`, rest };
  }
  const [, prefix, rest = ""] =
    /^(file:\/\/|(?:ssh|https?):\/\/[^/]+\/|[a-z][a-z\d-]*@[^/:]+:)(.*)$/i.exec(address) ?? [];
  return prefix === undefined ? undefined : { prefix, rest };
}
