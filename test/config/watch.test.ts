import { rename, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { test, vi } from "vitest";
import { loadConfig } from "../../src/config/load.ts";
import { watchConfig } from "../../src/config/watch.ts";
import { eventually, tempDirectory, writeFiles } from "../support/index.ts";

const app = (name: string) => `apps: {${name}: {source: {dir: .}}}`;
const main = "include: [apps/*.yaml]";

/** Laid out as the kubelet mounts a ConfigMap: every name leads through the link `..data`. */
async function mounted() {
  const directory = await tempDirectory({ "..1/towline.yaml": main, "..1/apps/a.yaml": app("first") });
  await symlink("..1", join(directory, "..data"));
  for (const name of ["towline.yaml", "apps"]) await symlink(`..data/${name}`, join(directory, name));
  return directory;
}

const changes: [name: string, change: (directory: string) => Promise<unknown>, apps: string[]][] = [
  ["an edit of the same length", (at) => writeFiles(at, { "apps/a.yaml": app("other") }), ["other"]],
  ["a new included file", (at) => writeFiles(at, { "apps/b.yaml": app("second") }), ["first", "second"]],
  ["a removed included file", (at) => rm(join(at, "apps/a.yaml")), []],
  [
    "a file that is renamed over the config",
    async (at) => {
      await writeFiles(at, { saved: app("second") });
      await rename(join(at, "saved"), join(at, "towline.yaml"));
    },
    ["second"],
  ],
  [
    "a ConfigMap's swap",
    async (at) => {
      await writeFiles(at, { "..2/towline.yaml": main, "..2/apps/a.yaml": app("other") });
      await symlink("..2", join(at, "..data_tmp"));
      await rename(join(at, "..data_tmp"), join(at, "..data"));
      await rm(join(at, "..1"), { recursive: true });
    },
    ["other"],
  ],
];

test.concurrent.for(changes)("notices %s", async ([, change, apps], { expect, onTestFinished }) => {
  const directory = await mounted();
  const file = join(directory, "towline.yaml");
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const changed = vi.fn();
  void watchConfig(file, changed, stop.signal);
  // The files are younger than this process, which may have loaded older ones.
  await eventually(() => expect(changed).toHaveBeenCalledTimes(1));
  await change(directory);
  await eventually(() => expect(changed).toHaveBeenCalledTimes(2));
  expect([...(await loadConfig(file)).apps.keys()]).toEqual(apps);
});
