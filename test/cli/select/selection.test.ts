import { join } from "node:path";
import { Command } from "commander";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { stringify } from "yaml";
import { addAppFlags, contentOptions } from "../../../src/cli/flags/flags.ts";
import { Terminal } from "../../../src/cli/output/terminal.ts";
import { selectApps, selectOneLane } from "../../../src/cli/select/apps.ts";
import { requireDeliberate, selectLanes } from "../../../src/cli/select/lanes.ts";
import { Session } from "../../../src/cli/session/session.ts";
import { parseConfig } from "../../../src/config/load.ts";
import { tempDirectory } from "../../support/files.ts";
import { gitRepository } from "../../support/git.ts";

const terminal = new Terminal({ json: false });
const source = { dir: "." };
const settings = {
  clusters: { staging: {}, edge: { kubeconfig: "/edge", context: "edge" } },
  apps: {
    shop: { source, namespace: "shop", cluster: ["staging", "edge"], dependsOn: ["db"] },
    db: { source, cluster: "staging" },
    local: { source },
  },
};

function sessionWith(more: object = {}) {
  const session = new Session(terminal, parseConfig({ ...settings, ...more }, "/"), {
    config: "towline.yaml",
  });
  onTestFinished(() => session.close());
  return session;
}

beforeEach(async () => {
  const contexts = [{ name: "dev", context: { cluster: "dev" } }];
  const directory = await tempDirectory({ kubeconfig: stringify({ "current-context": "dev", contexts }) });
  vi.stubEnv("KUBECONFIG", join(directory, "kubeconfig"));
});
afterEach(() => vi.unstubAllEnvs());

test("apps come after those that they depend on, and only unplaced ones carry specs", async () => {
  expect(await selectApps(sessionWith(), [], { all: true })).toEqual([
    { app: "db", target: ["staging"] },
    { app: "shop", target: ["staging", "edge"] },
    {
      app: "local",
      target: ["dev"],
      specs: [expect.objectContaining({ cluster: "dev", implicitTarget: true })],
    },
  ]);
});

test("--all with a target takes the apps that have it", async () => {
  expect(await selectApps(sessionWith(), [], { all: true, target: ["edge"] })).toEqual([
    { app: "shop", target: ["edge"] },
  ]);
});

test("a context that is named like a configured cluster does not redirect that cluster", async () => {
  const session = sessionWith();
  const [selection] = await selectApps(session, ["local"], { context: "edge", kubeconfig: "/mine" });
  expect(session.config.clusters.get(selection?.specs?.[0]?.cluster ?? "")).toMatchObject({
    kubeconfig: "/mine",
  });
  expect(session.config.clusters.get("edge")).toMatchObject({ kubeconfig: "/edge" });
});

test("--kubeconfig fills in what a configured cluster leaves open", async () => {
  const session = sessionWith();
  await selectApps(session, ["db"], { kubeconfig: "/mine" });
  expect(session.config.clusters.get("staging")).toMatchObject({ kubeconfig: "/mine" });
});

test("--from reads a working tree from disk, unless a ref is asked for", async () => {
  const { directory, url } = await gitRepository({ "a.yaml": "" });
  const sourceOf = async (flags: object) =>
    (await selectOneLane(sessionWith(), "web", { cluster: "edge", ...flags })).specs?.[0]?.source;
  expect(await sourceOf({ from: directory })).toEqual({ kind: "dir", dir: directory, path: "." });
  expect(await sourceOf({ from: directory, ref: "main" })).toMatchObject({ kind: "git", url: directory });
  expect(await sourceOf({ from: url, path: "a/" })).toEqual({ kind: "git", url, path: "a" });
});

test.each([
  [["shpo"], {}, 'Unknown app "shpo". Did you mean "shop"?'],
  [["d-0123456789ab"], {}, "is the id of a deploy, but this command takes an app"],
  [[], {}, "Name an app, or give --all."],
  [["shop"], { all: true }, "not both"],
  [["shop", "db"], { target: ["edge"] }, 'db has no target "edge", only: staging.'],
  [[], { all: true, target: ["edge", "moon"] }, 'The config has no target "moon"'],
  [["shop"], { namespace: "other" }, "--namespace goes with --from"],
  [["shop"], { kubeconfig: "/mine" }, "--kubeconfig contradicts the config"],
  [["shop"], { from: "." }, "shop is already an app in towline.yaml"],
  [["Web"], { from: "." }, "not a valid name"],
  [["web"], { from: "nowhere" }, "there is no such directory"],
  [["web"], { from: ".", path: "../x" }, "--path leaves the source"],
  [["web"], { from: ".", cluster: "egde" }, 'Did you mean "edge"?'],
])("refuses the apps %j with %j", async (names, flags, message) => {
  await expect(selectApps(sessionWith(), names, flags)).rejects.toThrow(message);
});

test("with a shared Redis, nothing may depend on this machine's kubeconfig", async () => {
  const session = sessionWith({ redis: { url: "redis://127.0.0.1:1" } });
  await expect(selectApps(session, ["local"], {})).rejects.toThrow("Give --cluster");
  await expect(selectApps(session, ["db"], { context: "dev" })).rejects.toThrow("only with embedded Redis");
  expect(await selectApps(session, ["local"], { offline: true })).toHaveLength(1);
});

test("several targets need a choice for render, and for delete", async () => {
  await expect(selectOneLane(sessionWith(), "shop", {})).rejects.toThrow("Choose one with --target.");
  const both = await selectLanes(sessionWith(), "shop", {});
  expect(() => requireDeliberate(both, {})).toThrow("or give --all-targets");
  expect(() => requireDeliberate(both, { allTargets: true })).not.toThrow();
});

test("-n with another namespace does not stand for the configured app", async () => {
  const { specs } = await selectLanes(sessionWith(), "shop", { target: ["edge"], namespace: "old" });
  expect(specs).toMatchObject([
    { target: "edge@old", copyOf: { target: "edge" }, namespace: "old", source: undefined, installs: [] },
  ]);
});

test("an empty flag, as from an unset shell variable, is refused", () => {
  const command = new Command().exitOverride().configureOutput({ outputError() {} });
  addAppFlags(command);
  expect(() => command.parse(["--target", ""], { from: "user" })).toThrow("must not be empty");
});

test("content flags become a request's fields", async () => {
  const files = await tempDirectory({ "b.json": '{"builds": [{"imageName": "web", "tag": "web:2"}]}' });
  const flags = { label: ["team=shop"], fixedImage: ["db=db:1"], buildArtifacts: [join(files, "b.json")] };
  expect(await contentOptions(flags)).toMatchObject({
    labels: { team: "shop" },
    fixedImages: [{ image: "db", resultImage: "db:1" }],
    builds: [{ imageName: "web", tag: "web:2" }],
  });
  await expect(contentOptions({ label: ["team"] })).rejects.toThrow("KEY=VALUE");
  await expect(contentOptions({ buildArtifacts: ["gone.json"] })).rejects.toThrow("Cannot read gone.json");
});
