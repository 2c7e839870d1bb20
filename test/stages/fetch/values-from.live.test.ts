import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { kubectl, kubectlApply, tempDirectory, writeFiles } from "../../support/index.ts";
import { configMap, templatedApp } from "../render/template/templates.ts";

const putSecret = (namespace: string, stringData: object) =>
  kubectlApply({ apiVersion: "v1", kind: "Secret", metadata: { name: "db", namespace }, stringData });
const password = { secret: "db", key: "password", targetPath: "password" };

it("merges Secrets, ConfigMaps, the environment and files in order, under values, as data", async () => {
  vi.stubEnv("TOWLINE_TEST_VALUE", "from: env");
  onTestFinished(() => void vi.unstubAllEnvs());
  const file = join(
    await tempDirectory({ "v.yaml": "\ufeff---\r\nm: {c: file, d: file}\r\n---\r\n" }),
    "v.yaml",
  );
  const valuesFrom = [
    { secret: "db" },
    { configMap: "db", key: "more" },
    { file },
    { env: "TOWLINE_TEST_VALUE", targetPath: "m.e\\.f" },
  ];
  const app = await templatedApp(
    { template: { valuesFrom, values: { m: { d: "$(target.name)$" } } } },
    { "a.yaml": configMap("$(values.m)$") },
  );
  await putSecret(app.name, { "values.yaml": "m: {a: $(app.name)$, b: secret, c: secret}" });
  const metadata = { name: "db", namespace: app.name };
  await kubectlApply({
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata,
    data: { more: "m: {b: map, c: map}" },
  });
  expect((await app.run()).error).toBeUndefined();
  expect((await app.live()).data).toEqual({
    a: "$(app.name)$",
    b: "map",
    c: "file",
    d: "sandbox",
    "e.f": "from: env",
  });
});

it("masks a value, and the one it replaced, in diffs, drift checks, rollbacks and the API server's errors", async () => {
  const app = await templatedApp(
    { template: { valuesFrom: [password] } },
    { "a.yaml": configMap("url: db://$(values.password)$") },
  );
  const diffOf = async (kind: "diff" | "drift") =>
    JSON.stringify(await app.client.diff((await app.run({ kind })).id));
  await putSecret(app.name, { password: "hunter2 first" });
  const said = [await diffOf("diff")];
  await app.run();
  await putSecret(app.name, { password: "hunter2 second" });
  said.push(await diffOf("diff"));
  await app.run();
  expect((await app.live()).data.url).toBe("db://hunter2 second");

  expect((await app.run({ kind: "rollback" })).state).toBe("succeeded");
  await kubectl(["patch", "configmap/out", "--namespace", app.name, '--patch={"data":{"url":"edited"}}']);
  said.push(await diffOf("drift"));

  const labelled = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: out, labels: {a: $(values.password)$}}";
  await writeFiles(app.dir, { "a.yaml": labelled });
  said.push((await app.run({ resume: true })).error?.message ?? "");
  for (const text of said) expect(text).toContain("***");
  expect([...said, ...app.logLines].join()).not.toContain("hunter2");
});

it("reads a worker's environment and files only as its own config says", async () => {
  const app = await templatedApp(
    { template: { valuesFrom: [{ env: "PATH", targetPath: "a" }] } },
    { "a.yaml": configMap("a: b") },
  );
  for (const entry of [
    { env: "HOME", targetPath: "a" },
    { env: "PATH", targetPath: "b" },
    { file: "a.yaml" },
  ]) {
    const { error } = await app.runWith({ template: { valuesFrom: [entry] } });
    expect(error?.message).toContain(`this worker's config has no such entry for ${app.name}`);
  }
  expect((await app.run({ kind: "render", offline: true })).state).toBe("succeeded");
});

it("says what is wrong with an entry, without quoting it", async () => {
  const app = await templatedApp(
    { template: { valuesFrom: [{ env: "TOWLINE_TEST_UNSET" }] } },
    { "a.yaml": configMap("a: b") },
  );
  await putSecret(app.name, { password: "hunter2", broken: 'a: "hunter2' });
  const failure = async (entry: object, request = {}) =>
    (await app.runWith({ template: { valuesFrom: [entry] } }, request)).error?.message;
  expect((await app.run()).error?.message).toContain("$TOWLINE_TEST_UNSET, which is not set");
  expect(await failure({ secret: "none" })).toContain("there is no such Secret");
  expect(await failure({ secret: "db" })).toContain("no such key. It has: broken, password.");
  expect(await failure({ secret: "db", key: "password" })).toContain("add a targetPath");
  expect(await failure({ secret: "db", key: "broken" })).toContain(`Secret ${app.name}/db:1: invalid YAML`);
  expect(await failure(password, { kind: "render", offline: true })).toContain("needs a cluster");
  expect(app.logLines.join()).not.toContain("hunter2");
});
