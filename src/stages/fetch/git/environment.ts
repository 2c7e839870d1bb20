import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { formatGitUrl, type NetworkUrl } from "../../../formats/git-url.ts";
import type { Reach } from "../../../formats/reach.ts";
import type { HostCredentials } from "../credentials.ts";

/** Would point git at another repository, as they do inside a hook, or print headers. */
const notInherited =
  /^GIT_(?:DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|NAMESPACE|(?:ALTERNATE_)?OBJECT_DIRECTOR|SHALLOW|QUARANTINE|TRACE|CURL_VERBOSE)/;

/**
 * The user's own environment, so that agents, credential helpers and proxies work, but with no way to prompt.
 * Secrets go here and not on the command line, which every user of the machine can read.
 */
export function gitEnvironment(
  url: NetworkUrl,
  { authorization, ca }: HostCredentials,
  { isLimited }: Pick<Reach, "isLimited">,
): NodeJS.ProcessEnv {
  const address = formatGitUrl(url);
  const settings: [string, string][] = [
    // As one pack, a fetch arrives whole or not at all.
    ["fetch.unpackLimit", "1"],
    ["core.hooksPath", "/dev/null"],
    // Ends a stalled transfer even if the worker that would have done so was killed.
    ["http.lowSpeedLimit", "1"],
    ["http.lowSpeedTime", "120"],
  ];
  // Each redirect has to be admitted. The second setting is for a URL that the user's own config rewrites.
  if (isLimited)
    settings.push([`http.${address}.followRedirects`, "false"], ["http.followRedirects", "false"]);
  if (authorization) {
    settings.push(
      ["credential.helper", ""],
      [`http.${address}.extraHeader`, ""],
      [`http.${address}.extraHeader`, `Authorization: ${authorization}`],
      // Git would go on sending the header to wherever it was redirected.
      [`http.${address}.followRedirects`, "false"],
    );
  } else if (url.username && url.protocol.startsWith("http")) {
    settings.push([
      `url.${address.replace("://", `://${encodeURIComponent(url.username)}@`)}.insteadOf`,
      address,
    ]);
  }
  const inherited = Number(process.env.GIT_CONFIG_COUNT) || 0;
  return {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !notInherited.test(name))),
    ...Object.fromEntries(
      settings.flatMap(([key, value], index) => [
        [`GIT_CONFIG_KEY_${inherited + index}`, key],
        [`GIT_CONFIG_VALUE_${inherited + index}`, value],
      ]),
    ),
    ...(ca ? { GIT_SSL_CAINFO: ca } : {}),
    GIT_CONFIG_COUNT: String(inherited + settings.length),
    GIT_ALLOW_PROTOCOL: "https:http:ssh:git:file",
    GIT_TERMINAL_PROMPT: "0",
    GIT_ASKPASS: "",
    GCM_INTERACTIVE: "never",
    SSH_ASKPASS_REQUIRE: "never",
    LC_ALL: "C",
  };
}

/** Writes a certificate authority into `directory`, and gives the variable that makes git trust it. */
export async function authorityEnvironment(authority: string, directory: string): Promise<NodeJS.ProcessEnv> {
  const file = join(directory, "ca.pem");
  await writeFile(file, authority);
  return { GIT_SSL_CAINFO: file };
}

/** Writes the configured key and known hosts into `directory`, and gives the variables that make ssh use them. */
export async function sshEnvironment(
  { sshKey, knownHosts }: HostCredentials,
  directory: string,
): Promise<NodeJS.ProcessEnv> {
  const write = (name: string, text: string): Promise<void> =>
    // OpenSSH refuses a key with CRLF line ends, or without a final newline.
    writeFile(join(directory, name), `${text.trim().replaceAll("\r\n", "\n")}\n`, { mode: 0o600 });
  // A shared connection would skip both the key and the check of the host.
  const options = ["BatchMode=yes", "StrictHostKeyChecking=yes", "ControlPath=none"];
  if (sshKey) {
    await write("key", sshKey);
    options.push('IdentityFile=\\"$TOWLINE_SSH/key\\"', "IdentitiesOnly=yes", "IdentityAgent=none");
  }
  if (knownHosts) {
    await write("known_hosts", knownHosts);
    options.push('UserKnownHostsFile=\\"$TOWLINE_SSH/known_hosts\\"', "GlobalKnownHostsFile=/dev/null");
  }
  return {
    TOWLINE_SSH: directory,
    GIT_SSH_VARIANT: "ssh",
    GIT_SSH_COMMAND: `ssh ${options.map((option) => `-o "${option}"`).join(" ")}`,
  };
}
