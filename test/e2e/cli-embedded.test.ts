import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { administrator, kubeconfigText } from "../kube/support.ts";
import { eventually, kubectl, kubectlGet, sandbox, tempDirectory } from "../support/index.ts";
import { configMap, deployment, pressCtrlC, project, sandboxCluster, says } from "./cli-project.ts";

const shop = (namespace: string) => ({
  clusters: { test: sandboxCluster() },
  apps: { shop: { source: { dir: "app" }, namespace, cluster: "test" } },
});

async function colourIn(namespace: string) {
  return (await kubectlGet("configmap", "settings", "-n", namespace)).data.colour;
}

/** The embedded Redis works in the state directory, and names its socket on its command line. */
async function processesOf(home: string) {
  const { stdout } = await execa("ps", ["-A", "-ww", "-o", "args="]);
  return stdout.split("\n").filter((line) => line.includes(home));
}

test.concurrent("an app is deployed, compared, changed, rolled back and resumed", async () => {
  const { run, json, write, namespace } = await project(
    { "a.yaml": configMap("settings", { colour: "red" }) },
    shop,
  );
  const first = await run("deploy shop");
  expect(first.exitCode).toBe(0);
  expect(first.stdout).toMatch(
    new RegExp(`created +ConfigMap ${namespace}/settings\n.*shop at test: deploy .* succeeded`, "s"),
  );
  expect(first.stderr).toContain("shop at test: render done");
  expect(await run("diff shop")).toMatchObject({ exitCode: 0, stdout: "shop at test: no changes" });

  await write({ "a.yaml": configMap("settings", { colour: "blue" }) });
  const diff = await json("diff shop");
  expect(diff.exitCode).toBe(1);
  expect(diff.deploys[0].objects).toContainEqual(
    expect.objectContaining({
      action: "updated",
      diff: expect.stringMatching(/-\s+colour: red\n\+\s+colour: blue/),
    }),
  );
  expect(await json("deploy shop")).toMatchObject({
    exitCode: 0,
    deploys: [{ state: "succeeded", trigger: { kind: "cli" } }],
  });

  expect((await run("rollback shop")).exitCode).toBe(0);
  expect(await colourIn(namespace)).toBe("red");
  expect((await run("status shop")).stdout).toMatch(/suspended by .*rolled back/);
  expect(await run("deploy shop")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("was suspended by"),
  });
  expect((await run("deploy shop --resume")).exitCode).toBe(0);
  expect(await colourIn(namespace)).toBe("blue");

  const { deploys } = await json("history shop --limit 3");
  expect(deploys).toMatchObject([{ state: "succeeded" }, { state: "failed" }, { kind: "rollback" }]);
  expect((await run(`logs ${deploys[1].id}`)).stdout).toContain("was suspended by");
});

test.concurrent("an app in no config goes to the current context, and later commands find it there", async () => {
  const { run, namespace } = await project({ "a.yaml": configMap("settings", { colour: "red" }) });
  const env = { KUBECONFIG: sandbox().kubeconfig };
  const context = await kubectl(["config", "current-context"]);
  const deployed = await run(`deploy web --from app -n ${namespace} --kubeconfig ${env.KUBECONFIG} --json`);
  expect(JSON.parse(deployed.stdout).deploys).toMatchObject([{ state: "succeeded", target: context }]);

  await kubectl(["patch", "configmap", "settings", "-n", namespace, "-p", '{"data":{"colour":"green"}}']);
  expect((await run("status --drift", env)).stdout).toMatch(/1 object drifted\n +changed +ConfigMap/);
  expect((await run("status web --drift --correct", env)).exitCode).toBe(0);
  expect(await colourIn(namespace)).toBe("red");

  const elsewhere = await run("delete web --yes --context other", env);
  expect(elsewhere).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("not to the context other"),
  });
  expect((await run("delete web --yes -n default", env)).stdout).not.toContain("pruned");
  expect(await colourIn(namespace)).toBe("red");

  // A machine with no history needs only the namespace.
  const stranger = await project({});
  expect((await stranger.run(`delete web -n ${namespace} --yes`, env)).exitCode).toBe(0);
  expect(await kubectl(["get", "configmap", "settings", "-n", namespace, "--ignore-not-found"])).toBe("");
});

test.concurrent("two commands at once both work, share a history, and leave no process", async () => {
  const { run, json, home } = await project({ "a.yaml": configMap("settings") }, (namespace) => {
    const app = (name: string) => ({
      source: { dir: "app" },
      namespace: `${namespace}-${name}`,
      cluster: "test",
    });
    return { clusters: { test: sandboxCluster() }, apps: { a: app("a"), b: app("b") } };
  });
  expect(await Promise.all([run("deploy a"), run("deploy b")])).toMatchObject([
    { exitCode: 0 },
    { exitCode: 0 },
  ]);
  expect((await json("status")).deploys).toMatchObject([{ state: "succeeded" }, { state: "succeeded" }]);
  await eventually(async () => expect(await processesOf(home)).toEqual([]));
});

test.concurrent("Ctrl-C cancels the deploy, exits with 3, and leaves no process", async () => {
  const { run, json, home } = await project({ "web.yaml": deployment("example.com/web:never-ready") }, shop);
  const command = run("deploy shop --json");
  await says(command, "waiting for");
  expect(await processesOf(home)).not.toEqual([]);
  pressCtrlC(command);
  const { exitCode, stdout } = await command;
  expect(exitCode).toBe(3);
  expect(JSON.parse(stdout).deploys).toMatchObject([{ state: "cancelled" }]);
  await eventually(async () => expect(await processesOf(home)).toEqual([]));
  expect((await json("status shop")).deploys).toMatchObject([{ state: "cancelled" }]);
});

test.concurrent("a bad file fails a deploy with 1 and a diff with 2, and names its line", async () => {
  const { run, json } = await project({ "a.yaml": `${configMap("settings")}  oops: [\n` }, shop);
  const { exitCode, stderr } = await run("deploy shop");
  expect(exitCode).toBe(1);
  expect(stderr).toMatch(/error: shop at test: render failed: a\.yaml:\d+/);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(await json("diff shop")).toMatchObject({ exitCode: 2, deploys: [{ error: { stage: "render" } }] });
});

test.concurrent("check tells what works and what does not", async () => {
  const { json } = await project({}, () => ({
    clusters: { test: sandboxCluster(), gone: { kubeconfig: "gone" } },
    registries: { "example.com": { password: { env: "UNSET_PASSWORD" } } },
  }));
  const { exitCode, checks } = await json("check");
  expect(exitCode).toBe(1);
  expect(checks).toContainEqual({
    name: "cluster test",
    state: "ok",
    message: expect.stringContaining("v1."),
  });
  expect(checks.filter(({ state }: { state: string }) => state === "failed")).toMatchObject([
    { message: expect.stringContaining("$UNSET_PASSWORD") },
    { name: "cluster gone" },
  ]);
});

test.concurrent("a credential plugin's prompt is shown, and an id that has left the history is called that", async () => {
  const { cluster, user } = await administrator();
  const script = `echo Enter the code WDJB >&2; echo '{"status": {"token": "${user.token}"}}'`;
  const exec = { apiVersion: "client.authentication.k8s.io/v1", command: "sh", args: ["-c", script] };
  const kubeconfig = join(await tempDirectory({ config: kubeconfigText(cluster, { exec }) }), "config");
  const { run } = await project({ "a.yaml": configMap("settings") }, (namespace) => ({
    clusters: { test: { kubeconfig } },
    apps: { shop: { source: { dir: "app" }, cluster: "test", namespace } },
  }));
  for (const line of ["deploy shop --json", "check"]) {
    const { exitCode, stdout, stderr } = await run(line);
    expect([exitCode, stderr]).toEqual([0, expect.stringContaining("Enter the code WDJB")]);
    expect(stdout).not.toContain("WDJB");
  }
  expect((await run("status d-0123456789ab")).stderr).toContain("It may have left the history");
});
