import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { processesWith } from "../programs/processes.ts";
import { eventually, kubectl, tempDirectory, towline } from "../support/index.ts";
import { pressCtrlC, says } from "./cli-project.ts";

/** Runs a command for a user whose kubeconfig and config are unreadable, so that any use of them shows. */
async function start(...args: string[]) {
  const [home, scratch] = [
    await tempDirectory({ kubeconfig: "{", "towline.yaml": "{" }),
    await tempDirectory(),
  ];
  const env = {
    HOME: home,
    TMPDIR: scratch,
    KUBECONFIG: join(home, "kubeconfig"),
    TOWLINE_CONFIG: join(home, "towline.yaml"),
    TOWLINE_HOME: join(home, "state"),
  };
  const command = towline(args, { env, cwd: home, detached: true });
  onTestFinished(() => void command.kill());
  const expectNothingLeft = async () => {
    expect(await readdir(scratch)).toEqual([]);
    expect((await readdir(home)).sort()).toEqual(["kubeconfig", "towline.yaml"]);
    await eventually(async () => expect(await processesWith(scratch)).toEqual([]));
  };
  return { command, expectNothingLeft };
}

it("demo deploys an app, updates it by two webhooks, promotes it, and leaves nothing behind", async () => {
  const { command, expectNothingLeft } = await start("demo", "--json");
  const { exitCode, stdout, stderr } = await command;
  expect(exitCode, stderr).toBe(0);
  expect(JSON.parse(stdout).deploys[0]).toMatchObject({
    kind: "correct",
    state: "succeeded",
    trigger: { by: "watcher" },
    objects: expect.arrayContaining([expect.objectContaining({ kind: "Deployment", action: "updated" })]),
  });
  const at = (name: string) =>
    JSON.parse(stdout).deploys.filter(({ kind, target }) => kind === "deploy" && target === name);
  const deploys = at("staging");
  expect(at("production")).toMatchObject([
    { state: "waiting", hold: { on: "approval" }, rollout: deploys[0].rollout },
    {
      state: "succeeded",
      revision: deploys[1].revision,
      approvals: [expect.any(String)],
      images: [{ resultImage: expect.stringMatching(/:1\.0$/) }],
    },
    { refused: { gate: "order" } },
  ]);
  expect(deploys).toMatchObject([
    {
      state: "succeeded",
      trigger: { kind: "webhook", by: "registry" },
      images: [{ resultImage: expect.stringMatching(/:1\.1$/) }],
    },
    {
      state: "succeeded",
      trigger: { kind: "webhook", by: "github" },
      images: [{ resultImage: expect.stringMatching(/:1\.0$/) }],
    },
    { state: "succeeded", trigger: { kind: "cli" } },
  ]);
  const [third, second, first] = deploys.map(({ objects }) =>
    objects.filter(({ action }) => action !== "unchanged").map(({ kind, action }) => `${kind} ${action}`),
  );
  expect(first).toEqual(
    expect.arrayContaining(["ConfigMap created", "Service created", "Deployment created"]),
  );
  expect([second, third]).toEqual([["Deployment updated"], ["Deployment updated"]]);
  await expectNothingLeft();
});

it("demo leaves nothing behind after Ctrl-C", async () => {
  const { command, expectNothingLeft } = await start("demo");
  await says(command, "shop");
  pressCtrlC(command);
  expect((await command).exitCode).toBe(3);
  await expectNothingLeft();
});

it("sandbox serves until Ctrl-C, and fails the chosen image", async () => {
  const { command, expectNothingLeft } = await start("sandbox", "--json", "--fail-image", "web:2=crash-7");
  const printed = new Promise<string>((resolve) => command.stdout.once("data", resolve));
  await says(command, "runs no containers");
  const { kubeconfig } = JSON.parse(await printed);
  await kubectl(["run", "web", "--image=web:2", "--restart=Never"], { kubeconfig });
  const exitCode = "jsonpath={.status.containerStatuses[0].state.terminated.exitCode}";
  await eventually(async () =>
    expect(await kubectl(["get", "pod/web", "-o", exitCode], { kubeconfig })).toBe("7"),
  );
  pressCtrlC(command);
  const result = await command;
  expect(result.exitCode).toBe(0);
  expect(JSON.parse(result.stdout).kubeconfig).toBe(kubeconfig);
  await expectNothingLeft();
});

it("sandbox refuses a fault that it does not know", async () => {
  const { exitCode, stderr } = await towline(["sandbox", "--fail-image", "web:2=explode"]);
  expect(exitCode).toBe(2);
  expect(stderr).toContain("FAULT is pull-error, crash, crash-CODE or never-ready");
});
