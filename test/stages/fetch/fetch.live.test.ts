import { mkdir, symlink } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ClusterFacts } from "../../../src/model/cluster-facts.ts";
import { PermanentError } from "../../../src/model/errors.ts";
import { kinds } from "../../../src/model/kinds.ts";
import { getFiles } from "../../../src/store/packs.ts";
import { type Files, tempDirectory, writeFiles } from "../../support/files.ts";
import { gitRepository } from "../../support/git.ts";
import { uniqueName } from "../../support/names.ts";
import { stageServices } from "../../support/stage.ts";
import { buildPacked, configMap, dir, fetcher, git, kustomizeBuild } from "./fetcher.ts";

describe.each(["git", "dir"])("a %s source", (kind) => {
  async function source(files: Files, links: Record<string, string> = {}) {
    const repository = await gitRepository();
    await writeFiles(repository.directory, files);
    for (const [path, target] of Object.entries(links))
      await symlink(target, join(repository.directory, path));
    await repository.commit({});
    const at = (path = ".") =>
      kind === "git" ? git(repository.url, "main", path) : dir(repository.directory, path);
    return Object.assign(at, repository);
  }

  test("gives the manifests below its path, and nothing else", async () => {
    const at = await source({
      "deploy/a.yaml": "a",
      "deploy/db/b é.yml": "b",
      "deploy/c.json": "",
      "deploy/README.md": "",
      "deploy/.github/ci.yaml": "",
      "other/d.yaml": "",
    });
    const { files, install } = await (await fetcher())(at("deploy/"));
    expect(files).toEqual({ "deploy/a.yaml": "a", "deploy/db/b é.yml": "b", "deploy/c.json": "" });
    expect(install).toMatchObject({ path: "deploy", recipe: { kind: "manifests", paths: ["."] } });
  });

  test("reads an ending in any case", async () => {
    const files = { "a.yaml": "a", "B.YAML": "b", "c/d.Yml": "d", "e.JSON": "e" };
    const fetch = await fetcher();
    expect((await fetch((await source(files))())).files).toEqual(files);
    const bundle = await source({ "metadata/annotations.YAML": "" });
    expect((await fetch(bundle())).install.recipe.kind).toBe("bundle");
  });

  test("names a language that it does not render", async () => {
    const at = await source({
      "only/lib/a.libsonnet": "{}",
      "only/main.jsonnet": "{}",
      "bundled/jsonnetfile.json": "{}",
      "cue/app.cue": "",
      "mixed/a.yaml": "a",
      "mixed/b.jsonnet": "{}",
      "beside/a.yaml": "a",
      "beside/main.tf": "",
    });
    const fetch = await fetcher();
    await expect(fetch(at("only"))).rejects.toThrow(
      "only/main.jsonnet is Jsonnet, which Towline does not render",
    );
    await expect(fetch(at("bundled"))).rejects.toThrow("jsonnetfile.json is Jsonnet");
    await expect(fetch(at("cue"))).rejects.toThrow("cue/app.cue is CUE");
    const allowed = { deploy: { options: { offline: true, allowEmpty: true } } };
    expect((await fetch(at("cue"), allowed)).files).toEqual({});
    for (const cached of [false, true]) {
      const warnings = [expect.stringContaining("mixed/b.jsonnet is Jsonnet")];
      expect(await fetch(at("mixed"))).toMatchObject({ cached, seen: { warnings } });
    }
    expect((await fetch(at("beside"))).seen.warnings).toEqual([]);
  });

  test("may name one file", async () => {
    const at = await source({ "a/one.txt": "1", "a/two.yaml": "2", "k/Kustomization": "resources: []" });
    const fetch = await fetcher();
    const { files, install } = await fetch(at("a/one.txt"));
    expect(files).toEqual({ "a/one.txt": "1" });
    expect(install).toMatchObject({ path: "a", recipe: { paths: ["one.txt"] } });
    expect((await fetch(at("k/Kustomization"))).install).toMatchObject({
      path: "k",
      recipe: { kind: "kustomize" },
    });
  });

  test("follows links that stay inside, and builds as it does in place", async () => {
    const at = await source(
      {
        "prod/kustomization.yaml": "# kept\nresources: [current]\n",
        "versions/v2/kustomization.yaml": "resources:   [../shared]  # kept\r\n",
        "versions/shared/kustomization.yaml": "resources: [link.yaml]",
        "versions/shared/real.yaml": configMap("shared"),
      },
      { "prod/current": "../versions/v2", "versions/shared/link.yaml": "real.yaml", live: "prod" },
    );
    const fetch = await fetcher();
    const fetched = await fetch(at("live"));
    expect(await buildPacked(fetched)).toBe(await kustomizeBuild(join(at.directory, "live")));
    expect(fetched.files["versions/v2/kustomization.yaml"]).toBe("resources:   [../shared]  # kept\r\n");
    expect((await fetch(at("prod"), { deploy: { kind: kinds.deps } })).dependencies).toEqual([
      "prod/current",
      "prod/kustomization.yaml",
      "versions/shared/kustomization.yaml",
      "versions/shared/link.yaml",
      "versions/shared/real.yaml",
      "versions/v2/kustomization.yaml",
    ]);
  });

  test("refuses what is wrong or leaves it, naming the cause", async () => {
    const outside = await tempDirectory({ "a.yaml": "" });
    const at = await source(
      {
        "chart/Chart.yaml": "",
        "mixed/base/kustomization.yaml": "",
        "lfs/big.yaml": "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
        "cycle/a.yaml": "",
        "broken/a.yaml": "",
      },
      { up: "..", absolute: outside, loop: "loop", "cycle/again": ".", "broken/b.yaml": "gone.yaml" },
    );
    const fetch = await fetcher();
    for (const [path, message] of Object.entries({
      typo: 'The path "typo" does not exist',
      "../x": '"../x" is outside the source',
      [outside]: "is outside the source",
      up: "up is a symbolic link that leads out of the source",
      "absolute/a.yaml": "absolute is a symbolic link that leads out of the source",
      loop: "loop is a loop of symbolic links",
      cycle: "cycle/again is a link to a directory that holds it",
      broken: '"broken/b.yaml" does not exist',
      ".git/config": "does not exist",
      chart: "chart/Chart.yaml needs a name",
      mixed: "mixed/base/kustomization.yaml is not a manifest",
      lfs: "lfs/big.yaml is a Git LFS pointer",
    })) {
      const error = await fetch(at(path)).catch((error) => error);
      expect(error, path).toBeInstanceOf(PermanentError);
      expect(error.message).toContain(message);
    }
  });

  test("is refused past the limits on size and files", async () => {
    const large = "x".repeat(600_000);
    const at = await source({
      "one/a.yaml": large.repeat(2),
      "two/a.yaml": large,
      "two/b.yaml": `${large}y`,
    });
    const fetch = await fetcher({ limits: { bytes: 2 ** 20 } });
    await expect(fetch(at("one"))).rejects.toThrow("one/a.yaml takes the install past its limit of 1 MiB");
    await expect(fetch(at("two"))).rejects.toThrow("limit of 1 MiB");
    expect((await fetch(at("two/b.yaml"))).files).toEqual({ "two/b.yaml": `${large}y` });
    await expect((await fetcher({ limits: { files: 1 } }))(at("two"))).rejects.toThrow("limit of 1 files");
  });

  test("gives the same pack while only other files change", async () => {
    const at = await source({ "web/a.yaml": "1", "db/a.yaml": "1" });
    const fetch = await fetcher();
    const first = await fetch(at("web"));
    expect([first.cached, (await fetch(at("web"))).cached]).toEqual([false, true]);
    await at.commit({ "db/a.yaml": "2" });
    expect((await fetch(at("web"))).install.files).toBe(first.install.files);
    await at.commit({ "web/a.yaml": "2" });
    const changed = await fetch(at("web"));
    expect(changed.files).toEqual({ "web/a.yaml": "2" });
    expect(changed.revision).not.toBe(first.revision);
  });
});

test("a snapshot holds only what is used, and keeps an empty directory", async () => {
  const directory = await tempDirectory({ "web/a.yaml": "a", "web/notes.txt": "", "large/b.yaml": "b" });
  await mkdir(join(directory, "empty"));
  const fetch = await fetcher();
  const { snapshots } = await fetch(dir(directory), {
    recipe: { kind: "manifests", paths: ["web", "empty"] },
  });
  const packed = await getFiles(fetch.services.blobs, snapshots[directory]);
  expect([...packed.keys()]).toEqual(["empty/", "web/", "web/a.yaml"]);
  await expect(fetch(dir(join(directory, "typo")))).rejects.toThrow("typo is not a directory that exists");
});

test("--ref moves the app's own source only, and a pinned revision wins", async () => {
  const repository = await gitRepository();
  const old = await repository.commit({ "a.yaml": "1" }, "Open the shop");
  await repository.git("tag", "v1");
  const newest = await repository.commit({ "a.yaml": "2" });
  const fetch = await fetcher();
  const source = git(repository.directory, "main");
  const installs = [{ name: "own", source, namespace: "db" }, { name: "web" }, { name: "pinned" }];
  const deploy = { options: { ref: "v1", offline: true }, revisions: { pinned: newest } };
  const fetched = await fetch(source, { spec: { installs, namespace: "shop" }, deploy });
  expect(fetched.installs).toMatchObject([
    { revision: newest, namespace: "db" },
    { revision: old, namespace: "shop" },
    { revision: newest },
  ]);
  expect(fetched.revision).toBe(old);
  expect(fetched.seen.logs.join()).toContain(old.slice(0, 12));
  expect(fetched.subject).toBe("Open the shop");
  await expect(fetch(dir(repository.directory), { deploy })).rejects.toThrow(
    "--ref needs a git or OCI source",
  );
});

test("a fleet gets one revision on every worker, although the branch moves", async () => {
  const repository = await gitRepository({ "a.yaml": "1" });
  const prefix = uniqueName("fleet");
  const one = await fetcher({ services: await stageServices(prefix) });
  const other = await fetcher({ services: await stageServices(prefix) });
  const { revision, resolvedAt } = await one(git(repository.url), { deploy: { fleet: "f" } });
  const newest = await repository.commit({ "a.yaml": "2" });
  expect(await other(git(repository.url), { deploy: { fleet: "f" } })).toMatchObject({
    revision,
    resolvedAt,
  });
  expect((await other(git(repository.url), { deploy: { fleet: "g" } })).revision).toBe(newest);
});

test("stores the cluster's facts unless it is offline", async () => {
  const source = dir(await tempDirectory({ "a.yaml": "" }));
  const fetch = await fetcher();
  const { cluster } = await fetch(source, { deploy: { options: {} } });
  const facts = await fetch.services.blobs.getJson(cluster, ClusterFacts);
  expect(facts.kinds).toContainEqual(expect.objectContaining({ group: "apps", kind: "Deployment" }));
  expect(await fetch(source)).toMatchObject({ cluster: undefined, namespace: "default" });
});
