import { parseGitUrl } from "../formats/git-url.ts";
import { PermanentError } from "../model/errors.ts";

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
    const segments = url.path.toLowerCase().split("/").filter(Boolean);
    return [aliases.get(host) ?? host, ...segments].join("/").replace(/\/?\.git$/, "");
  } catch (error) {
    if (error instanceof PermanentError) return undefined;
    throw error;
  }
}
