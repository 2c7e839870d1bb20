import { createHmac } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";

// The recorder runs outside vitest, so nothing in this folder may import vitest or test/support.

// biome-ignore lint/suspicious/noExplicitAny: the types in src/ are what these tests must not lean on
export type Json = any;
export type Tree = Record<string, string>;
export interface Commit {
  branch: string;
  files: Tree;
}

export interface SiteOptions {
  executable: string;
  /** It becomes the home directory, and holds the config and the repository. */
  directory: string;
  /** Names the repository, whose URL is stored with each deploy. */
  name: string;
  env?: Record<string, string>;
}

const token = "only-for-release-tests";

/** The part of a config that lets a site's `call` and `push` in. */
export const access = {
  server: { listen: "127.0.0.1:0", tokens: [{ name: "ops", token, role: "admin" }] },
  webhooks: { github: { secret: token } },
};

/** Repeats `check` until it gives something. */
export async function until<T>(what: string, check: () => T | Promise<T>): Promise<NonNullable<T>> {
  const giveUpAt = performance.now() + 60_000;
  while (performance.now() < giveUpAt) {
    const found = await check();
    if (found) return found;
    await sleep(50);
  }
  throw new Error(`Waited 60s for ${what}.`);
}

export function repositoryUrl(name: string) {
  return `https://git.invalid/${name}.git`;
}

/** One installation of a built Towline, used only as people and programs use it. */
export class Site {
  readonly #running = new Set<() => Promise<unknown>>();
  #url = "";
  /** In order. They have fixed dates, so making them again gives the same ids. */
  readonly commits: Commit[] = [];

  private constructor(readonly options: SiteOptions) {}

  static async create(options: SiteOptions) {
    const site = new Site(options);
    // Stored specs name a URL that is on no machine, and git maps it to this site's repository.
    await site.write({
      ".gitconfig": `[url "file://${site.path("repository")}"]\ninsteadOf = ${repositoryUrl(options.name)}\n`,
    });
    await site.#git(["init", "--quiet", "--bare", "--initial-branch=main", "--object-format=sha1"]);
    return site;
  }

  path(name: string) {
    return join(this.options.directory, name);
  }

  async write(files: Tree) {
    for (const [name, content] of Object.entries(files)) {
      await mkdir(dirname(this.path(name)), { recursive: true });
      await writeFile(this.path(name), content);
    }
  }

  configure(config: object) {
    return this.write({ "towline.yaml": JSON.stringify(config, null, 2) });
  }

  #env() {
    const { directory, env } = this.options;
    const { PATH, TMPDIR } = process.env;
    return { PATH, TMPDIR, HOME: directory, TOWLINE_HOME: this.path("state"), ...env };
  }

  #git(args: string[], input = "") {
    const options = { input, env: this.#env(), extendEnv: false };
    return execa("git", [`--git-dir=${this.path("repository")}`, ...args], options);
  }

  /** Each commit replaces all the files of its branch. */
  async commit(...commits: Commit[]) {
    const data = (text: string) => `data ${Buffer.byteLength(text)}\n${text}\n`;
    const known = new Set(this.commits.map(({ branch }) => branch));
    const stream = commits.map((commit) => {
      const ref = `refs/heads/${commit.branch}`;
      const number = this.commits.push(commit);
      return [
        `commit ${ref}\ncommitter Dev <dev@example.com> ${1_700_000_000 + number} +0000\n`,
        data(`Change ${number}`),
        known.delete(commit.branch) ? `from ${ref}^0\n` : "",
        "deleteall\n",
        ...Object.entries(commit.files).map(([name, text]) => `M 644 inline ${name}\n${data(text)}`),
      ].join("");
    });
    await this.#git(["fast-import", "--quiet"], stream.join(""));
  }

  /** Await it for `{exitCode, stdout, stderr}`, whatever the status. */
  run(args: string[]) {
    const { executable, directory } = this.options;
    const options = { cwd: directory, env: this.#env(), extendEnv: false, input: "", reject: false };
    return execa(process.execPath, [executable, ...args], options);
  }

  /** The command's `--json` document. Throws if it ends with another status. */
  async json(args: string[], status = 0): Promise<Json> {
    const { exitCode, stdout, stderr } = await this.run([...args, "--json"]);
    if (exitCode !== status)
      throw new Error(
        `towline ${args.join(" ")} ended with ${exitCode}, not ${status}:\n${stderr}\n${stdout}`,
      );
    return JSON.parse(stdout);
  }

  /** A command that runs until `stop`, or until the site closes. */
  start(args: string[]) {
    const command = this.run(args);
    let output = "";
    for (const stream of [command.stdout, command.stderr]) {
      stream.on("data", (chunk) => {
        output += chunk;
      });
    }
    const stop = () => {
      this.#running.delete(stop);
      command.kill("SIGTERM");
      return command;
    };
    this.#running.add(stop);
    const prints = (pattern: RegExp) =>
      until(`towline ${args[0]} to print ${pattern}`, () => {
        if (command.exitCode !== null) throw new Error(`towline ${args[0]} has ended:\n${output}`);
        return pattern.exec(output)?.[1];
      });
    return { stop, prints };
  }

  async serve(...flags: string[]) {
    const server = this.start(["serve", ...flags]);
    this.#url = await server.prints(/"url":"(http:[^"]+)"/);
    await until("the server to be ready", async () => (await fetch(`${this.#url}/readyz`)).ok);
    return server;
  }

  async close() {
    await Promise.all([...this.#running].map((stop) => stop()));
  }

  /** `call("GET /api/v1/apps")` gives the answer's JSON, or its text. Throws unless it is a 2xx. */
  async call(route: string, body?: object, headers: Record<string, string> = {}): Promise<Json> {
    const [method, path] = route.split(" ");
    const response = await fetch(this.#url + path, {
      method,
      body: body && JSON.stringify(body),
      headers: {
        authorization: `Bearer ${token}`,
        ...(body && { "content-type": "application/json" }),
        ...headers,
      },
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${route} answered ${response.status}: ${text}`);
    return response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : text;
  }

  finished(id: string) {
    return this.call(`GET /api/v1/deploys/${id}?wait=60s`);
  }

  /** An explicit request, once it is final. */
  async request(body: object, headers?: Record<string, string>) {
    return this.finished((await this.call("POST /api/v1/deploys", body, headers)).deploys[0].id);
  }

  /** The automatic deploy that a push of `files` sets off, once it is final. */
  async push(branch: string, files: Tree) {
    await this.commit({ branch, files });
    const repository = { clone_url: repositoryUrl(this.options.name), default_branch: "main" };
    const body = { ref: `refs/heads/${branch}`, after: "1".repeat(40), repository };
    const signature = createHmac("sha256", token).update(JSON.stringify(body)).digest("hex");
    const headers = { "x-github-event": "push", "x-hub-signature-256": `sha256=${signature}` };
    return this.finished((await this.call("POST /webhooks/github", body, headers)).deploys[0].id);
  }
}
