import { expect, test } from "vitest";
import { StageName } from "../../src/model/kinds.ts";
import { manifest, shopServer } from "../server/rig.ts";
import { kubectlGet } from "../support/index.ts";
import { configMap, project } from "./cli-project.ts";

/** A server, and a user's directory that has no config, no kubeconfig and no Redis. */
async function remote(setup: Parameters<typeof shopServer>[0] = { stages: StageName.options }) {
  const rig = await shopServer(setup);
  const user = await project({ "a.yaml": configMap("local") });
  const run = (as: string, line: string) =>
    user.run(`${line} --server ${rig.url}`, as ? { TOWLINE_TOKEN: `${as}-token` } : {});
  const json = async (as: string, line: string) => {
    const { exitCode, stdout } = await run(as, `${line} --json`);
    return { exitCode, ...JSON.parse(stdout) };
  };
  return { ...rig, user, run, json };
}

const ended = (kind: string, by: string, state = "succeeded") => ({
  exitCode: 0,
  deploys: [{ kind, state, trigger: { kind: "api", by } }],
});

test("a token for one lane deploys it, reads it, rolls it back and resumes it", async () => {
  const { json, repository, accepted, until } = await remote();
  const { id } = await until(await accepted("ci"));
  await repository.commit({ "settings.yaml": manifest("next") });
  const [status, history, logs, deps, images, diff, drift] = await Promise.all(
    [
      `status ${id}`,
      "history shop",
      `logs ${id} -f`,
      "deps shop",
      "images shop",
      "diff shop",
      "status --drift",
    ].map((line) => json("ci", line)),
  );
  expect(status).toMatchObject({ ...ended("deploy", "ci"), lanes: [{ target: "staging" }] });
  expect(history).toMatchObject({ exitCode: 0, deploys: [{ id }] });
  expect(logs.logs).toContainEqual(expect.objectContaining({ stage: "apply" }));
  expect(deps).toEqual({ exitCode: 0, files: ["settings.yaml"] });
  expect(images).toEqual({ exitCode: 0, images: [] });
  expect(diff).toMatchObject({
    exitCode: 1,
    deploys: [{ objects: [{ diff: expect.stringContaining("next") }] }],
  });
  expect(drift).toMatchObject({ exitCode: 0, deploys: [{ kind: "drift", state: "succeeded" }, { id }] });

  expect(await json("ci", "deploy --all")).toMatchObject(ended("deploy", "ci"));
  expect(await json("ci", "rollback shop")).toMatchObject(ended("rollback", "ci"));
  expect(await json("ci", "resume shop")).toMatchObject(ended("resume", "ci"));
  expect(await json("ci", "suspend shop --reason audit")).toMatchObject(ended("suspend", "ci"));
});

test("an admin renders, deploys and deletes a directory that only their machine has", async () => {
  const { json, user } = await remote();
  const place = `-n ${user.namespace} --cluster sandbox`;
  const [rendered, deps, deployed] = await Promise.all(
    ["render web --from app --offline", "deps web --from app", `deploy web --from app ${place}`].map((line) =>
      json("admin", line),
    ),
  );
  expect(rendered).toMatchObject({ exitCode: 0, items: [{ metadata: { name: "local" } }] });
  expect(deps).toEqual({ exitCode: 0, files: ["a.yaml"] });
  expect(deployed).toMatchObject(ended("deploy", "admin"));
  expect(await kubectlGet("configmap", "local", "-n", user.namespace)).toBeDefined();

  const deleted = await json("admin", "delete web --yes");
  expect(deleted).toMatchObject(ended("delete", "admin"));
  expect(deleted.deploys[0].objects).toMatchObject([{ name: "local", action: "pruned" }]);
});

test("a detached deploy is cancelled and retried", async () => {
  const { run, json } = await remote({});
  const { stdout: id } = await run("ci", "deploy shop --detach");
  expect(await json("deployer", `cancel ${id}`)).toMatchObject(ended("deploy", "ci", "cancelled"));
  expect(await json("deployer", `retry ${id} --detach`)).toMatchObject(ended("deploy", "deployer", "queued"));
});

test("a refusal is status 2, and says which token or right is missing", async () => {
  const { run, client } = await remote({});
  const refusals = [
    ["", "status", "Set $TOWLINE_TOKEN"],
    ["stranger", "status", "Check $TOWLINE_TOKEN"],
    ["ci", "deploy shop --force", "needs the role admin"],
  ] as const;
  await Promise.all(
    refusals.map(async ([as, line, message]) =>
      expect(await run(as, line)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining(message) }),
    ),
  );
  expect(await client.list({})).toEqual([]);
});
