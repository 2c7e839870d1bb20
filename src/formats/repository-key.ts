import { PermanentError } from "../model/errors.ts";
import { parseGitUrl } from "./git-url.ts";

/** Hosts that exist only to offer SSH on port 443. */
const aliases = new Map([
  ["ssh.github.com", "github.com"],
  ["altssh.gitlab.com", "gitlab.com"],
  ["altssh.bitbucket.org", "bitbucket.org"],
]);

/**
 * Equal for all URLs of one git repository: the protocol, the user, the port, case and a final `.git` do
 * not count. Nothing for text that is no git URL.
 */
export function repositoryKey(text: string): string | undefined {
  try {
    const url = parseGitUrl(text);
    const host = url.protocol === "file" ? "" : url.host.replace(/:\d+$/, "");
    const path = url.path.toLowerCase().replaceAll("%20", " ").split("/").filter(Boolean);
    const segments = withoutImpliedProject(
      asOnAzureDevOps(host, path) ?? [aliases.get(host) ?? host, ...path],
    );
    return segments.join("/").replace(/\/?\.git$/, "");
  } catch (error) {
    if (error instanceof PermanentError) return undefined;
    throw error;
  }
}

/** Azure DevOps has other hosts and paths for SSH, and for its former name. Nothing for any other host. */
function asOnAzureDevOps(host: string, path: readonly string[]): string[] | undefined {
  if (host === "ssh.dev.azure.com" || host === "vs-ssh.visualstudio.com") {
    // The path is v3/ORGANIZATION/PROJECT/REPOSITORY.
    return ["dev.azure.com", ...path.slice(1, -1), "_git", ...path.slice(-1)];
  }
  const [, organization] = /^([^.]+)\.visualstudio\.com$/.exec(host) ?? [];
  if (!organization) return undefined;
  return ["dev.azure.com", organization, ...path.slice(path[0] === "defaultcollection" ? 1 : 0)];
}

/** Before `_git`, Azure DevOps lets a URL leave out a project that is named like the repository. */
function withoutImpliedProject(segments: readonly string[]): readonly string[] {
  if (segments.at(-2) !== "_git") return segments;
  const owner = segments.slice(0, -2);
  // The organization may have that name too, and the short form cannot tell it from a project.
  while (owner.at(-1) === segments.at(-1)) owner.pop();
  return [...owner, ...segments.slice(-2)];
}
