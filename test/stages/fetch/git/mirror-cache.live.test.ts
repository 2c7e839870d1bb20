import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { readdir, utimes } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseConfig } from "../../../../src/config/load.ts";
import { MirrorCache } from "../../../../src/stages/fetch/git/mirror-cache.ts";
import { eventually } from "../../../support/eventually.ts";
import { writeFiles } from "../../../support/files.ts";
import { gitRepository } from "../../../support/git.ts";
import { testPipeline } from "../../../support/pipeline.ts";
import { fetcher, git } from "../fetcher.ts";
import { webHost } from "../hosts.ts";

const age = (path: string, minutes: number) =>
  utimes(path, new Date(), new Date(Date.now() - minutes * 60_000));
const temporary = async (path: string) =>
  (await readdir(path, { recursive: true }).catch(() => [])).filter((name) => /tmp_|fetching-/.test(name));

/** Repositories of 300 kB each on one host, and one worker. */
async function site(count: number) {
  const [host, fetch] = await Promise.all([webHost(), fetcher()]);
  const cache = new MirrorCache(fetch.services.cacheDirectory);
  const repository = async () => {
    const { directory } = await gitRepository({
      "a.yaml": "1",
      noise: randomBytes(300_000).toString("base64"),
    });
    const url = host.origin + directory;
    return { source: git(url), mirror: cache.directoryOf(url) };
  };
  return { host, fetch, cache, repositories: await Promise.all(Array.from({ length: count }, repository)) };
}

test.each(["breaks off", "is cancelled"])(
  "a fetch that %s leaves no file, and loses none while it runs",
  async (way) => {
    const { host, fetch, cache, repositories } = await site(1);
    const [{ source, mirror }] = repositories;
    let hangUp = () => {};
    host.intercept = ({ socket }, response) => {
      const write = response.write.bind(response);
      let sent = 0;
      const sendSome = (chunk) => {
        if (chunk && sent < 150_000) write(chunk.subarray(0, 150_000 - sent));
        sent += chunk?.length ?? 0;
        return true;
      };
      const end = response.end.bind(response);
      response.write = sendSome;
      response.end = (chunk) => sendSome(chunk) && sent < 150_000 && end();
      hangUp = () => socket.destroy();
    };
    const cancel = new AbortController();
    const failure = fetch(source, { signal: cancel.signal }).catch((error) => error);
    await eventually(async () => expect((await temporary(mirror.path)).join()).toContain("tmp_pack"));
    await cache.trim(0);
    expect((await temporary(mirror.path)).join()).toContain("tmp_pack");
    if (way === "breaks off") hangUp();
    else cancel.abort(new Error("cancelled"));
    expect(await failure).toBeInstanceOf(Error);
    expect(await temporary(mirror.path)).toEqual([]);
  },
);

test("trimming removes what a killed process left, and nothing that is not a mirror's", async () => {
  const { fetch, cache, repositories } = await site(1);
  const [{ source, mirror }] = repositories;
  await fetch(source);
  await writeFiles(mirror.path, {
    "fetching-x": "",
    "objects/pack/tmp_pack_x": "x",
    "refs/incoming/x/y": "",
  });
  const [draft, foreign] = [`${mirror.path}.draft`, join(mirror.path, "../notes")];
  for (const path of [draft, foreign]) await writeFiles(path, { HEAD: "" });
  await cache.trim(1e9);
  expect([(await temporary(mirror.path)).length, existsSync(draft)]).toEqual([2, true]);
  for (const path of [join(mirror.path, "fetching-x"), draft, foreign]) await age(path, 2);
  await cache.trim(1e9);
  expect([await temporary(mirror.path), await readdir(join(mirror.path, "refs/incoming"))]).toEqual([[], []]);
  expect([draft, foreign, mirror.path].map(existsSync)).toEqual([false, true, true]);
});

test("several workers evict the mirrors used longest ago, spare those in use, and fetch an evicted one again", async () => {
  const { fetch, cache, repositories } = await site(3);
  const commits = [];
  for (const [at, { source, mirror }] of repositories.entries()) {
    commits.push((await fetch(source)).revision);
    await age(mirror.path, 10 - at);
  }
  const present = () => repositories.map(({ mirror }) => mirror.exists());
  // A commit that the mirror has takes no fetch, and is a use all the same.
  await fetch({ ...repositories[0].source, ref: commits[0] });
  const limit = (await cache.trim(1e9)) - 100_000;
  const workers = [cache, new MirrorCache(fetch.services.cacheDirectory)];
  for (const bytes of await Promise.all(workers.map((one) => one.trim(limit))))
    expect(bytes).toBeLessThan(limit);
  expect(present()).toEqual([true, false, true]);
  expect(await cache.trim(0)).toBeGreaterThan(300_000);
  expect(present()).toEqual([true, false, false]);
  expect((await fetch(repositories[1].source)).files).toEqual({ "a.yaml": "1" });
});

test("a fetch worker trims to diskCache.limit, and warns if the mirrors in use take more", async () => {
  const { pipeline, directory, logLines } = await testPipeline({
    config: { diskCache: { limit: "1MiB" } },
    stages: [],
  });
  const [idle, used] = ["idle", "used"].map((url) => new MirrorCache(directory).directoryOf(url));
  for (const { path } of [idle, used]) await writeFiles(path, { pack: randomBytes(2 ** 20).toString("hex") });
  await age(idle.path, 2);
  await pipeline.startPool("fetch");
  await eventually(() => expect(logLines.join()).toContain("diskCache.limit is 1 MiB"));
  expect([idle.exists(), used.exists()]).toEqual([false, true]);
});

test("diskCache.limit needs a unit", () => {
  const bytes = (limit) => parseConfig({ diskCache: { limit } }, "/").diskCache.limitBytes;
  expect([undefined, "2Gi", "1.5 GB"].map(bytes)).toEqual([10 * 2 ** 30, 2 * 2 ** 30, 1.5e9]);
  expect(() => bytes(10)).toThrow("must be a size with a unit");
});
