import { readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Busy, PermanentError, TransientError } from "../../../../src/model/errors.ts";
import { eventually } from "../../../support/eventually.ts";
import { tempDirectory, writeFiles } from "../../../support/files.ts";
import { gitRepository } from "../../../support/git.ts";
import { stageServices } from "../../../support/stage.ts";
import { fetcher, git } from "../fetcher.ts";
import { hasSshd, sshHost, sshKeyPair, webHost } from "../hosts.ts";

async function filesBelow(directory: string) {
  const entries = await readdir(directory, { recursive: true, withFileTypes: true });
  return entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
}

function setEnvironment(name: string, value: string) {
  vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

async function served(options?: Parameters<typeof webHost>[0]) {
  const [host, repository] = await Promise.all([webHost(options), gitRepository({ "a.yaml": "1" })]);
  return { host, repository, source: git(host.origin + repository.directory) };
}

async function addSubmodule(
  parent: Awaited<ReturnType<typeof gitRepository>>,
  path: string,
  url: string,
  commit: string,
) {
  await parent.git("config", "--file", ".gitmodules", `submodule.the ${path}.path`, path);
  await parent.git("config", "--file", ".gitmodules", `submodule.the ${path}.url`, url);
  await parent.git("update-index", "--add", "--cacheinfo", `160000,${commit},${path}`);
  await parent.git("add", ".gitmodules");
  await parent.git("commit", "--message", "Add a submodule");
  return parent.git("rev-parse", "HEAD");
}

/** As the runner does, when another stage is slow to look the ref up. */
async function untilNotBusy<T>(work: () => Promise<T>): Promise<T> {
  return work().catch((error) => (error instanceof Busy ? untilNotBusy(work) : Promise.reject(error)));
}

describe.each(["file", "http"])("over %s", (way) => {
  const origin = async () => (way === "http" ? (await webHost()).origin : "file://");

  test("takes any kind of ref, and follows a force-push", async () => {
    const repository = await gitRepository();
    const url = (await origin()) + repository.directory;
    const first = await repository.commit({ "a.yaml": "1" });
    await repository.git("tag", "--annotate", "--message", "Release", "v1");
    const second = await repository.commit({ "a.yaml": "2" });
    await repository.git("branch", "release/2");
    await repository.git("branch", "cafe");
    const pull = await repository.commit({ "a.yaml": "pull" });
    await repository.git("update-ref", "refs/pull/7/head", pull);
    await repository.git("reset", "--hard", second);
    const third = await repository.commit({ "a.yaml": "3" });
    for (const [ref, commit] of [
      [undefined, third],
      ["v1", first],
      ["release/2", second],
      ["cafe", second],
      ["refs/pull/7/head", pull],
      [second, second],
      [second.slice(0, 8), second],
    ]) {
      expect((await (await fetcher())(git(url, ref))).revision, ref).toBe(commit);
    }
    const fetch = await fetcher();
    expect((await fetch(git(url, "main"))).files).toEqual({ "a.yaml": "3" });
    await repository.git("reset", "--hard", first);
    await repository.git("gc", "--quiet");
    expect((await fetch(git(url, "main"))).files).toEqual({ "a.yaml": "1" });
  });

  test("fails for good on a wrong ref or repository, naming it", async () => {
    const { directory } = await gitRepository({ "a.yaml": "1" });
    const prefix = await origin();
    const fetch = await fetcher();
    for (const [source, message] of [
      [git(prefix + directory, "mian"), 'has no branch, tag or commit "mian"'],
      [git(prefix + directory, "abcdef12"), 'has no branch, tag or commit "abcdef12"'],
      [git(prefix + directory, "1".repeat(40)), "has no branch, tag or commit"],
      [git(prefix + directory, "--upload-pack=true"), "is not the name of a branch"],
      [git(`${prefix + directory}-typo`), `${directory}-typo`],
      [git(prefix + (await gitRepository()).directory), "has no default branch"],
    ] as const) {
      const error = await fetch(source).catch((error) => error);
      expect(error, error.message).toBeInstanceOf(PermanentError);
      expect(error.message).toContain(message);
    }
  });

  test("enters nested submodules at their pinned commits, and only when needed", async () => {
    const [app, library, inner] = await Promise.all([
      gitRepository({ "own/a.yaml": "own" }),
      gitRepository({ "b.yaml": "library" }),
      gitRepository(),
    ]);
    const sibling = (path: string) => `..${path.slice(dirname(path).length)}`;
    const pinned = await inner.commit({ "c.yaml": "pinned" });
    await inner.commit({ "c.yaml": "later" });
    const outer = await addSubmodule(library, "inner", sibling(inner.directory), pinned);
    await addSubmodule(app, "vendor/lib", sibling(library.directory), outer);
    await addSubmodule(app, "gone", "../gone", outer);
    const url = (await origin()) + app.directory;
    const fetch = await fetcher();
    expect((await fetch(git(url, "main", "vendor"))).files).toEqual({
      "vendor/lib/b.yaml": "library",
      "vendor/lib/inner/c.yaml": "pinned",
    });
    await expect(fetch(git(url, "main", "gone"))).rejects.toThrow(PermanentError);
  });
});

describe("credentials over HTTPS", () => {
  const login = { username: "bot", password: "tulip-4471" };
  const secure = { secure: true, login: "bot:tulip-4471" };

  test("come from the longest prefix, and are written nowhere", async () => {
    const { host, repository, source } = await served(secure);
    const wrong = { username: "bot", password: "wrong", ca: host.ca };
    const repositories = {
      [host.origin]: wrong,
      [`${host.origin}${dirname(repository.directory)}/`]: { ...login, ca: host.ca },
      [host.origin + repository.directory.slice(0, -1)]: wrong,
    };
    const fetch = await fetcher();
    const { files, seen } = await fetch(source, { config: { repositories } });
    expect(files).toEqual({ "a.yaml": "1" });
    expect(seen.holds).toEqual([`git/${host.name}`]);
    for (const file of await filesBelow(fetch.services.cacheDirectory)) {
      expect(await readFile(file, "latin1")).not.toMatch(/tulip|Ym90OnR1bGlw/);
    }
    for (const [entry, message] of [
      [wrong, "was denied"],
      [{ ca: host.ca }, "was denied"],
      [login, `The certificate of ${host.name} is not trusted`],
    ] as const) {
      const error = await fetch(source, { config: { repositories: { [host.origin]: entry } } }).catch(
        (error) => error,
      );
      expect(error, error.message).toBeInstanceOf(PermanentError);
      expect(error.message).toContain(message);
    }
  });

  test("may be in the URL, or come from the user's credential helper", async () => {
    const { host, repository, source } = await served(secure);
    const fetch = await fetcher({ config: { repositories: { [host.origin]: { ca: host.ca } } } });
    const { seen } = await fetch(git(`https://${secure.login}@${host.name}${repository.directory}`));
    expect(seen.logs.join()).not.toContain("tulip");
    const home = await tempDirectory({
      ".gitconfig": "[credential]\nhelper = store\n",
      ".git-credentials": `https://${secure.login}@${host.name}\n`,
    });
    setEnvironment("HOME", home);
    expect((await fetch(source)).files).toEqual({ "a.yaml": "1" });
  });

  test("follow a redirect on their host, but never to another host or a submodule's", async () => {
    const { host, repository } = await served(secure);
    const other = await webHost({ secure: true });
    const library = await gitRepository();
    await addSubmodule(
      repository,
      "lib",
      other.origin + library.directory,
      await library.commit({ "b.yaml": "2" }),
    );
    host.intercept = ({ url = "" }, response) => {
      const [, name, rest] = /^\/(renamed|moved)(.*)/.exec(url) ?? [];
      const location = (name === "moved" ? other.origin : "") + repository.directory + rest;
      return name && response.writeHead(301, { location }).end();
    };
    const repositories = { [host.origin]: { ...login, ca: host.ca }, [other.origin]: { ca: other.ca } };
    const fetch = await fetcher({ config: { repositories } });
    for (const name of ["renamed", "moved"]) {
      expect((await fetch(git(`${host.origin}/${name}`))).files).toEqual({
        "a.yaml": "1",
        "lib/b.yaml": "2",
      });
    }
    expect(new Set(other.requests.map(({ login }) => login))).toEqual(new Set([""]));
  });
});

test("over SSH, takes the configured key or the user's own set-up, and checks the host", async ({ skip }) => {
  skip(!hasSshd, "OpenSSH's sshd is not installed");
  const [host, repository, stranger] = await Promise.all([
    sshHost(),
    gitRepository({ "a.yaml": "1" }),
    sshKeyPair(),
  ]);
  const source = git(host.origin + repository.directory);
  const fetch = await fetcher();
  const using = (entry: object, from = source) =>
    fetch(from, { config: { repositories: { [host.origin]: entry } } });
  const right = { sshKey: host.userKey.secret.replaceAll("\n", "\r\n"), knownHosts: host.knownHosts() };
  expect((await using(right)).files).toEqual({ "a.yaml": "1" });
  for (const [attempt, message] of [
    [() => using({ ...right, sshKey: stranger.secret }), "was denied"],
    [() => using({ ...right, knownHosts: host.knownHosts(stranger) }), "SSH host key"],
    [() => using(right, git(`${host.origin}${repository.directory}-typo`)), "does not exist"],
    [() => fetch(source), "SSH host key"],
  ] as const) {
    const error = await attempt().catch((error) => error);
    expect(error, error.message).toBeInstanceOf(PermanentError);
    expect(error.message).toContain(message);
  }
  const known = join(await tempDirectory({ known: host.knownHosts() }), "known");
  setEnvironment("GIT_SSH_COMMAND", `ssh -i ${host.userKey.file} -o UserKnownHostsFile=${known}`);
  expect((await fetch(source)).files).toEqual({ "a.yaml": "1" });
});

test("a remote repository cannot use a local one as a submodule", async () => {
  const { repository, source } = await served();
  const local = await gitRepository();
  await addSubmodule(repository, "lib", local.url, await local.commit({ "b.yaml": "private" }));
  await expect((await fetcher())(source)).rejects.toThrow("A remote repository may not");
});

test("a host that is down or busy is named and tried again, and paused if it asks or hangs", async () => {
  const { host, source } = await served();
  const failure = async (intercept: typeof host.intercept, limits = {}) => {
    host.intercept = intercept;
    const error = await (await fetcher({ limits }))(source).catch((error) => error);
    expect(error, error.message).toBeInstanceOf(TransientError);
    expect(error.message).toContain(host.name);
    return error.pause;
  };
  expect(await failure((_, response) => response.writeHead(503).end())).toBeUndefined();
  expect(await failure((_, response) => response.writeHead(429).end())).toBe(`git/${host.name}`);
  expect(await failure(() => true, { silenceMs: 200 })).toBe(`git/${host.name}`);
  host.close();
  expect(await failure(undefined)).toBeUndefined();
});

test("apps share a network fetch, but never one that began before their request", async () => {
  const { host, repository } = await served();
  const apps = Array.from({ length: 50 }, (_, index) => `app-${index}`);
  const commit = await repository.commit(Object.fromEntries(apps.map((app) => [`${app}/a.yaml`, app])));
  const fetch = await fetcher();
  const deploy = { requestedAt: Date.now() - 1 };
  const source = (app: string) => git(host.origin + repository.directory, "main", app);
  const fetched = await Promise.all(apps.map((app) => untilNotBusy(() => fetch(source(app), { deploy }))));
  expect(fetched.map(({ revision }) => revision)).toEqual(apps.map(() => commit));
  expect(host.fetches()).toBe(1);
  const newest = await repository.commit({});
  expect((await fetch(source("app-0"))).revision).toBe(newest);
});

describe("a mirror", () => {
  test("serves several workers at once", async () => {
    const { source } = await served();
    const cacheDirectory = await tempDirectory();
    const work = async () =>
      (await fetcher({ services: { ...(await stageServices()), cacheDirectory } }))(source);
    for (const { files } of await Promise.all([work(), work(), work(), work()]))
      expect(files).toEqual({ "a.yaml": "1" });
    expect(await readdir(join(cacheDirectory, "git"))).toHaveLength(1);
  });

  test("works after a fetch was cut off, whatever locks it left", async () => {
    const { host, source } = await served();
    const fetch = await fetcher();
    const cancel = new AbortController();
    let hungUp = false;
    host.intercept = ({ method, socket }) => {
      if (method !== "POST") return false;
      socket.on("close", () => {
        hungUp = true;
      });
      cancel.abort(new Error("cancelled"));
      return true;
    };
    await expect(fetch(source, { signal: cancel.signal })).rejects.toThrow("cancelled");
    await eventually(() => expect(hungUp).toBe(true));
    host.intercept = undefined;
    const mirrors = join(fetch.services.cacheDirectory, "git");
    const locks = [
      "packed-refs.lock",
      "config.lock",
      "HEAD.lock",
      "refs/incoming/x/y.lock",
      "objects/pack/tmp_pack_x",
    ];
    await writeFiles(
      join(mirrors, (await readdir(mirrors))[0]),
      Object.fromEntries(locks.map((name) => [name, ""])),
    );
    expect((await untilNotBusy(() => fetch(source))).files).toEqual({ "a.yaml": "1" });
  });

  const garble = async (file: string) => {
    const bytes = await readFile(file);
    await rm(file);
    await writeFile(file, bytes.fill(7, Math.floor(bytes.length / 3), bytes.length - 20));
  };
  const empty = async (file: string) => {
    await rm(file);
    await writeFile(file, "");
  };
  const lastObject = async (file: string) => {
    const [bytes, { size }] = await Promise.all([readFile(file), stat(file)]);
    await rm(file);
    await writeFile(file, bytes.fill(7, size - 28, size - 20));
  };

  test.each([
    ["a garbled pack", /\.pack$/, garble],
    ["one garbled file", /\.pack$/, lastObject],
    ["an empty pack", /\.pack$/, empty],
    ["a lost pack", /\.pack$/, rm],
    ["an empty index", /\.idx$/, empty],
    ["an empty ref", /tips/, empty],
    ["a garbled config", /config$/, garble],
    ["no HEAD", /HEAD$/, rm],
  ])("is rebuilt when it has %s", async (_, pattern, damage) => {
    const { repository, source } = await served();
    const { services } = await fetcher();
    await (await fetcher({ services }))(source);
    for (const file of await filesBelow(services.cacheDirectory)) if (pattern.test(file)) await damage(file);
    await repository.commit({ "b.yaml": "2" });
    expect((await (await fetcher({ services }))(source)).files).toEqual({ "a.yaml": "1", "b.yaml": "2" });
  });
});
