import { expect, test } from "vitest";
import { StageName } from "../../src/model/kinds.ts";
import { gitRepository, kubectlGet, tempDirectory, uniqueName } from "../support/index.ts";
import { roleTokens, testServer, testToken } from "../support/server.ts";
import { configMap, deployment, pressCtrlC, project, sandboxCluster, says } from "./cli-project.ts";

const colours = (staging: string, production = staging) => ({
  "staging/settings.yaml": configMap("settings", { colour: staging }),
  "production/settings.yaml": configMap("settings", { colour: production }),
});

/** An app whose two targets each have a directory of the source, and a namespace. */
function twoTargets(name: string, source: object, rollout: object) {
  const target = (path: string) => ({ namespace: `${name}-${path}`, source: { path } });
  const targets = { staging: target("staging"), production: target("production") };
  return { [name]: { source, cluster: "sandbox", targets, rollout } };
}

async function coloursOf(name: string) {
  const read = (target: string) => kubectlGet("configmap", "settings", "-n", `${name}-${target}`);
  return (await Promise.all([read("staging"), read("production")])).map(({ data }) => data.colour);
}

test("fresh runners promote step by step, and roll a failed rollout back", async () => {
  const repository = await gitRepository(colours("red"));
  const steps = [{ targets: ["staging"] }, { targets: ["production"] }];
  const { run, namespace: app } = await project({}, (name) => ({
    encryptionKey: "a key that all the runners have in common",
    clusters: { sandbox: sandboxCluster() },
    apps: twoTargets(name, { git: repository.url }, { onFailure: "rollback", steps }),
  }));
  const fresh = async (flags: string) => {
    const { exitCode, stdout } = await run(`deploy ${app} ${flags}--json`, {
      TOWLINE_HOME: await tempDirectory(),
    });
    return { exitCode, ...JSON.parse(stdout) };
  };
  expect(await fresh("")).toMatchObject({ exitCode: 0, rollouts: [{ state: "succeeded" }] });

  // It changes nothing in staging, and must still be what is promoted.
  await repository.commit(colours("red", "green"));
  const [{ revision }] = (await fresh("-t stag* ")).deploys;
  await repository.commit({ ...colours("blue"), "production/web.yaml": deployment("web:crash") });
  expect(await fresh("-t production --promote staging ")).toMatchObject({
    exitCode: 0,
    deploys: [{ revision }],
  });
  expect(await coloursOf(app)).toEqual(["red", "green"]);

  expect(await fresh("")).toMatchObject({
    exitCode: 1,
    rollouts: [{ state: "halted" }],
    deploys: [
      { target: "staging", state: "succeeded" },
      { target: "production", state: "failed" },
      { target: "production", kind: "rollback", state: "succeeded" },
      { target: "staging", kind: "rollback", state: "succeeded" },
    ],
  });
  expect(await coloursOf(app)).toEqual(["red", "green"]);
});

test("a command stays for the last step's soak, and Ctrl-C cancels the rollout", async () => {
  const steps = [
    { targets: ["staging"], soak: "200ms" },
    { targets: ["production"], soak: "1h" },
  ];
  const {
    run,
    json,
    namespace: app,
  } = await project(colours("red"), (name) => ({
    clusters: { sandbox: sandboxCluster() },
    apps: twoTargets(name, { dir: "app" }, { steps }),
  }));
  const command = run("deploy --all --json");
  await says(command, "step 2 (production) is soaking for 1h");
  pressCtrlC(command);
  const { exitCode, stdout } = await command;
  const { deploys, rollouts } = JSON.parse(stdout);
  expect({ exitCode, deploys, rollouts }).toMatchObject({
    exitCode: 3,
    deploys: [{ state: "succeeded" }, { state: "succeeded" }],
    rollouts: [{ state: "cancelled", steps: [{ state: "passed" }, { state: "stopped" }] }],
  });
  expect((await json(`rollouts ${app}`)).rollouts).toEqual(rollouts);
});

test("through a server, a rollout waits for its approver, and a freeze for an admin", async () => {
  const [repository, app] = [await gitRepository(colours("red")), uniqueName("shop")];
  const steps = [{ targets: ["staging"] }, { targets: ["production"], approval: { by: ["release"] } }];
  const { url } = await testServer({
    stages: StageName.options,
    tokens: [...roleTokens, testToken("release", { role: "viewer" })],
    config: { apps: twoTargets(app, { git: repository.url }, { steps }) },
  });
  const user = await project({});
  const run = (as: string, line: string) =>
    user.run(`${line} --server ${url}`, { TOWLINE_TOKEN: `${as}-token` });
  const json = async (as: string, line: string) => JSON.parse((await run(as, `${line} --json`)).stdout);

  const first = run("deployer", `deploy ${app} --json`);
  await says(first, `${url}/deploys/`);
  const [{ id, rollout }] = (await json("release", "approvals -t prod*")).deploys;
  expect((await run("release", `status ${id}`)).stdout).toMatch(/approval by release.*\+ +colour: red/s);
  expect((await run("release", `reject ${id} --reason early`)).exitCode).toBe(0);
  expect(await first).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("release rejected") });

  const second = run("deployer", `retry ${rollout} --json`);
  await says(second, `${url}/deploys/`);
  const [again] = (await json("release", "approvals")).deploys;
  expect((await run("release", `approve ${again.id}`)).stdout).toMatch(/ approved\.$/);
  expect(JSON.parse((await second).stdout)).toMatchObject({
    deploys: [{ id: again.id, state: "succeeded", approvals: ["release"] }],
    rollouts: [{ id: rollout, state: "succeeded" }],
  });

  const [freeze] = (await json("admin", "freeze -t prod* --until 1h --reason outage")).freezes;
  await repository.commit(colours("blue"));
  await run("admin", `deploy ${app} -t production --override hotfix`);
  expect(await coloursOf(app)).toEqual(["red", "blue"]);
  expect((await run("viewer", `status ${app}`)).stdout).toMatch(
    /override by admin: hotfix\s+under the freeze f-/,
  );
  expect((await json("admin", `unfreeze ${freeze.id}`)).freezes).toMatchObject([{ active: false }]);
});
