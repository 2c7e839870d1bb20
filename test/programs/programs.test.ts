import { chmod, rm } from "node:fs/promises";
import { join } from "node:path";
import { expect, it } from "vitest";
import { Programs } from "../../src/programs/programs.ts";
import { eventually, tempDirectory, uniqueName } from "../support/index.ts";
import { processesWith } from "./processes.ts";

const programs = new Programs();
const timeoutMs = 20_000;

/** Arguments for a shell that starts a second one, which ignores SIGTERM. Both carry `mark`. */
function family(mark: string) {
  return ["-c", `sh -c 'trap "" TERM; echo started; sleep 60; :' ${mark} & wait`];
}

async function directoryWith(name: string, script: string) {
  const directory = await tempDirectory({ [name]: script });
  await chmod(join(directory, name), 0o755);
  return directory;
}

it("passes input and arguments untouched, and no variable that it was not given", async () => {
  const input = Buffer.from([0, 255, 10]);
  const args = ["-c", 'cat; echo "$0 $GIVEN [$HOME]" >&2; exit 3', "$(date) *"];
  expect(await programs.run("sh", args, { input, env: { GIVEN: "yes" }, timeoutMs })).toEqual({
    ending: "failure",
    stdout: input,
    stderr: "$(date) * yes []",
  });
});

it("lets a program leave its input unread", async () => {
  const { ending } = await programs.run("true", [], { input: Buffer.alloc(2 ** 22), timeoutMs });
  expect(ending).toBe("success");
});

it("stops a program that writes past the limit", async () => {
  const { ending, stdout } = await programs.run("yes", [], { maxOutputBytes: 100_000, timeoutMs });
  expect(ending).toBe("overflow");
  expect(stdout.length).toBeLessThanOrEqual(100_000);
});

it("ends a program's children on a timeout", async () => {
  const mark = uniqueName("timeout");
  expect((await programs.run("sh", family(mark), { timeoutMs: 500 })).ending).toBe("timeout");
  await eventually(async () => expect(await processesWith(mark)).toEqual([]));
});

it("ends a program's children on an abort, and throws its reason", async () => {
  const mark = uniqueName("abort");
  const controller = new AbortController();
  const run = programs.run("sh", family(mark), { timeoutMs, signal: controller.signal });
  await eventually(async () => expect(await processesWith(mark)).toHaveLength(2));
  controller.abort(new Error("Cancelled."));
  await expect(run).rejects.toThrow("Cancelled.");
  await eventually(async () => expect(await processesWith(mark)).toEqual([]));
});

it("reports a program that cannot start as a failure", async () => {
  const broken = new Programs([await directoryWith("broken", "#!/no/such/shell\n")]);
  const result = await broken.run("broken", [], { timeoutMs });
  expect(result).toMatchObject({ ending: "failure", stderr: expect.stringContaining("broken") });
});

it("prefers PATH, unless pinned programs come first, and notices when one is removed", async () => {
  const directory = await directoryWith("git", "#!/bin/sh\n");
  const onPath = await programs.locate("git");
  expect(await new Programs([directory]).locate("git")).toBe(onPath);
  const pinned = new Programs([directory], { pinnedFirst: true });
  expect(await pinned.locate("git")).toBe(join(directory, "git"));
  await rm(join(directory, "git"));
  expect(await pinned.locate("git")).toBe(onPath);
});

it.for([
  ["helm", 'Put it on PATH, or run "towline tools install".'],
  ["git", 'Install it with your package manager, as in "apt install git".'],
  ["ytt", "Get it from https://carvel.dev/ytt and put it on PATH."],
])("says how to get %s", async ([name, advice]) => {
  const bare = Object.assign(new Programs(), { path: await tempDirectory() });
  await expect(bare.locate(name)).rejects.toThrow(`${name} is not installed. ${advice}`);
});

it.runIf(process.platform === "linux")(
  "counts the memory of what a program starts toward its limit",
  async () => {
    const hog = "globalThis.held = Buffer.alloc(150e6, 1); setInterval(() => {}, 1000)";
    const args = ["-c", '"$0" -e "$1"; :', process.execPath, hog];
    expect((await programs.run("sh", args, { timeoutMs, maxMemoryBytes: 100e6 })).ending).toBe("memory");
  },
);
