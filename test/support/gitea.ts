import { spawn } from "node:child_process";
import { chown, mkdtemp, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { execa } from "execa";
import { beforeEach, expect } from "vitest";
import { logTail } from "../../src/programs/daemon.ts";
import { Programs } from "../../src/programs/programs.ts";
import { freePort, loopback } from "../../src/sandbox/ports.ts";
import { uniqueName } from "./names.ts";

export type Gitea = Awaited<ReturnType<typeof startGitea>>;
export type GiteaUser = Awaited<ReturnType<Gitea["user"]>>;

const program = await new Programs().locate("gitea").catch(() => undefined);
let shared: Promise<Gitea> | undefined;

/** Skips the tests of the file, or of the `describe` block, where there is no Gitea. */
export function useGitea() {
  beforeEach(({ skip }) => skip(!program, "gitea is not on PATH"));
}

/** One real Gitea for all the test files that this process runs. So each test makes its own users and repositories. */
export function gitea(): Promise<Gitea> {
  shared ??= startGitea();
  return shared;
}

const settings = (directory: string, port: number) => `
WORK_PATH = ${directory}
[server]
HTTP_ADDR = ${loopback}
HTTP_PORT = ${port}
ROOT_URL = http://${loopback}:${port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[oauth2]
JWT_SIGNING_ALGORITHM = ES256
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[webhook]
ALLOWED_HOST_LIST = loopback
[git.config]
core.hooksPath = ${directory}
[log]
LEVEL = Warn
`;

// Standard input closes however this process ends. The shell then stops Gitea and removes its data.
const tether = `"$@" >"$HOME/log" 2>&1 </dev/null & read -r _; kill -s KILL $!; wait; rm -rf "$HOME"`;

async function startGitea() {
  if (!program) throw new Error("gitea is not on PATH. Call useGitea() to skip.");
  // Not in the test file's own temporary directory, which it outlives.
  const directory = await mkdtemp("/tmp/towline-gitea-");
  const port = await freePort();
  const url = `http://${loopback}:${port}`;
  const file = join(directory, "app.ini");
  await writeFile(file, settings(directory, port));
  // Each hook starts Gitea anew. These two send webhooks and take pushes to refs/for; the others guard protected branches.
  for (const hook of ["post-receive", "proc-receive"]) {
    const script = `#!/bin/sh\nexec "${program}" hook --config "${file}" ${hook}\n`;
    await writeFile(join(directory, hook), script, { mode: 0o755 });
  }
  // Gitea refuses to run as root.
  const account = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;
  if (account) await Promise.all([directory, file].map((path) => chown(path, account.uid, account.gid)));
  const options = {
    ...account,
    cwd: directory,
    env: { HOME: directory, PATH: process.env.PATH, GOGC: "400" },
  };

  const command = ["-c", tether, "sh", program, "web", "--config", file];
  spawn("/bin/sh", command, { ...options, detached: true, stdio: ["pipe", "ignore", "ignore"] }).unref();
  await expect
    .poll(async () => (await fetch(`${url}/api/v1/version`)).status, { timeout: 90_000 })
    .toBe(200)
    .catch(async () => {
      throw new Error(`Gitea did not start. Its log ends:\n${await logTail(join(directory, "log"))}`);
    });
  const password = "a-test-password";
  const create = `admin user create --admin --username site-admin --email admin@example.test --password ${password}`;
  await execa(program, [...create.split(" "), "--must-change-password=false", "--config", file], {
    ...options,
    extendEnv: false,
  });

  /** `api("POST /orgs", body)` gives the answer's JSON, or throws. */
  const client = (authorization: string) => async (route: string, body?: object) => {
    const [method, path] = route.split(" ");
    const headers = { authorization, "content-type": "application/json" };
    const response = await fetch(`${url}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`Gitea answered ${route} with ${response.status}: ${text}`);
    return text ? JSON.parse(text) : undefined;
  };

  async function withToken(name: string) {
    const ask = client(`Basic ${btoa(`${name}:${password}`)}`);
    const token: string = (await ask(`POST /users/${name}/tokens`, { name: "test", scopes: ["all"] })).sha1;
    return { name, password, token, api: client(`token ${token}`) };
  }

  const admin = await withToken("site-admin");
  return {
    url,
    admin,

    async user(name = uniqueName("user")) {
      const email = `${name}@example.test`;
      await admin.api("POST /admin/users", { username: name, email, password, must_change_password: false });
      return withToken(name);
    },

    /** `teams` gives the members of each. Gitea calls their groups `NAME` and `NAME:TEAM`. */
    async organization(teams: Record<string, { name: string }[]> = {}, name = uniqueName("org")) {
      await admin.api("POST /orgs", { username: name });
      const rights = {
        includes_all_repositories: true,
        permission: "write",
        units: ["repo.code", "repo.pulls"],
      };
      for (const [team, members] of Object.entries(teams)) {
        const { id } = await admin.api(`POST /orgs/${name}/teams`, { name: team, ...rights });
        for (const member of members) await admin.api(`PUT /teams/${id}/members/${member.name}`);
      }
      return name;
    },

    /** Of a user or an organization, with a first commit on `main`. `keys` are Gitea's, such as `private`. */
    async repository(owner: string, keys: object = {}) {
      const settings = { name: uniqueName("repo"), auto_init: true, default_branch: "main", ...keys };
      const made = await admin.api(`POST /admin/users/${owner}/repos`, settings);
      const path = `/repos/${made.full_name}`;
      /** Writes files on `branch`, or with `from` on a new branch from that one. Gives the commit's id. */
      async function commit(texts: Record<string, string>, branch = "main", from?: string): Promise<string> {
        const { tree } = await admin.api(`GET ${path}/git/trees/${from ?? branch}?recursive=true`);
        const files = Object.entries(texts).map(([name, text]) => {
          const sha = tree.find((entry: { path: string }) => entry.path === name)?.sha;
          const content = Buffer.from(text).toString("base64");
          return { operation: sha ? "update" : "create", path: name, sha, content };
        });
        const branches = from ? { branch: from, new_branch: branch } : { branch };
        return (await admin.api(`POST ${path}/contents`, { files, ...branches })).commit.sha;
      }
      return { fullName: String(made.full_name), url: String(made.clone_url), path, commit };
    },

    /** An OpenID Connect client, as `server.oidc` takes it. */
    async oidcClient(...redirectUris: string[]) {
      const body = { name: uniqueName("client"), redirect_uris: redirectUris, confidential_client: true };
      const made = await admin.api("POST /user/applications/oauth2", body);
      return { issuer: url, clientId: String(made.client_id), clientSecret: String(made.client_secret) };
    },
  };
}
