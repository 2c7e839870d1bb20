import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { formatGitUrl, type NetworkUrl, parseGitUrl } from "../../../formats/git-url.ts";
import { PermanentError } from "../../../model/errors.ts";
import { signalGroup } from "../../../programs/process-groups.ts";
import type { Programs } from "../../../programs/programs.ts";
import { credentialsFor, type HostCredentials } from "../credentials.ts";
import { get, maxRedirects } from "../download.ts";
import type { FetchRun } from "../fetch-run.ts";
import { gitEnvironment, sshEnvironment } from "./environment.ts";
import { classify, type GitFailure } from "./failures.ts";

export interface Transfer {
  programs: Programs;
  gitDirectory: string;
  url: NetworkUrl;
  refspecs: readonly string[];
}

export interface Failed {
  failure: GitFailure;
  stderr: string;
}

const fetchOptions = [
  "--progress",
  "--no-tags",
  "--no-prune",
  "--no-recurse-submodules",
  "--no-write-fetch-head",
  "--no-write-commit-graph",
  "--no-auto-gc",
];

/** Once objects arrive, git itself may work for long without a word. */
const patienceWhileReceiving = 10;

/** Runs `git fetch`. Gives nothing if it succeeds. */
export async function transfer(request: Transfer, run: FetchRun): Promise<Failed | undefined> {
  let { url } = request;
  let credentials = credentialsFor(url, run.context);
  for (let hops = 0; ; hops++) {
    const failed = await run.callHost(url.host, () => fetchWith({ ...request, url }, credentials, run));
    if (failed?.failure !== "redirect" || hops === maxRedirects) return failed;
    const next = await redirectOf(url, credentials, run);
    const sameOrigin = next.protocol === url.protocol && next.host === url.host;
    if (!sameOrigin) credentials = credentialsFor(next, run.context);
    url = next;
  }
}

/** Git does not tell where a redirect that it may not follow leads. */
async function redirectOf(url: NetworkUrl, credentials: HostCredentials, run: FetchRun): Promise<NetworkUrl> {
  const name = formatGitUrl(url);
  const probe = new URL(`${name.replace(/\/+$/, "")}/info/refs?service=git-upload-pack`);
  const answer = await get(probe, credentials, run);
  if (answer instanceof URL && answer.pathname.endsWith("/info/refs")) {
    const next = parseGitUrl(answer.origin + answer.pathname.slice(0, -"/info/refs".length));
    if (next.protocol !== "file") return next;
  }
  throw new PermanentError(
    `${name} redirects to something other than a repository. Check its URL and credentials.`,
  );
}

async function fetchWith(
  request: Transfer,
  credentials: HostCredentials,
  run: FetchRun,
): Promise<Failed | undefined> {
  const environment = { ...gitEnvironment(request.url, credentials), PATH: request.programs.path };
  if (!credentials.sshKey && !credentials.knownHosts) return runFetch(request, environment, run);
  const directory = await mkdtemp(join(tmpdir(), "towline-ssh-"));
  try {
    return await runFetch(
      request,
      { ...environment, ...(await sshEnvironment(credentials, directory)) },
      run,
    );
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}

async function runFetch(
  { programs, gitDirectory, url, refspecs }: Transfer,
  env: NodeJS.ProcessEnv,
  { context: { signal }, limits }: FetchRun,
): Promise<Failed | undefined> {
  const git = await programs.locate("git");
  signal.throwIfAborted();
  const args = ["--git-dir", gitDirectory, "fetch", ...fetchOptions, "--", formatGitUrl(url), ...refspecs];
  // In a session of its own, ssh has no terminal to prompt on, and one signal ends git with all its children.
  const child = spawn(git, args, { env, stdio: ["ignore", "ignore", "pipe"], detached: true });
  programs.tether(child);
  const stop = (): void => signalGroup(child, "SIGTERM");
  let stderr = "";
  let timedOut = false;
  const giveUp = (): void => {
    timedOut = true;
    stop();
  };
  const deadline = setTimeout(giveUp, limits.gitFetchMs);
  let silence = setTimeout(giveUp, limits.silenceMs);
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-8192);
    clearTimeout(silence);
    const receiving = /Receiving objects|Resolving deltas/.test(stderr);
    silence = setTimeout(giveUp, limits.silenceMs * (receiving ? patienceWhileReceiving : 1));
  });
  signal.addEventListener("abort", stop);
  try {
    const [status] = await once(child, "close");
    signal.throwIfAborted();
    return status === 0 ? undefined : { failure: timedOut ? "timeout" : classify(stderr), stderr };
  } finally {
    clearTimeout(deadline);
    clearTimeout(silence);
    signal.removeEventListener("abort", stop);
  }
}
