import { expect, test } from "vitest";
import { inspectEncryption } from "../../src/pipeline/views/encryption.ts";
import { resealAll } from "../../src/store/rotation.ts";
import { chartYaml, showing, succeeded } from "../support/charts.ts";
import { eventually, kubectl, tempDirectory, testRedis, testStore, uniqueName } from "../support/index.ts";
import { testPipeline } from "../support/pipeline.ts";

const [oldKey, newKey] = ["the-old-key-which-is-long-enough-1", "the-new-key-which-is-long-enough-2"];

/** One app with a generated password, and one installation whose process can be restarted with other keys. */
async function installation() {
  const [prefix, name] = [uniqueName("keys"), uniqueName("app")];
  const dir = await tempDirectory({
    "Chart.yaml": chartYaml(),
    "templates/login.yaml": showing({ password: "randAlphaNum 16" }, "login"),
  });
  let last: Awaited<ReturnType<typeof testPipeline>> | undefined;
  async function restart(...keys: string[]) {
    await last?.pipeline.close();
    last = await testPipeline({ prefix, config: keys.length > 0 ? { encryptionKey: keys } : {} });
    const app = await last.app({ installs: [{ helm: {} }], wait: false }, name, dir);
    const { store, records } = last.pipeline.backend;
    const ship = async (...args: Parameters<typeof app.deploy>) =>
      records.get(succeeded(await app.deploy(...args)).id);
    return { ...last, ...app, ship, report: () => inspectEncryption(store) };
  }
  const password = () =>
    kubectl(["get", "cm/login", "-n", name, "--ignore-not-found", "-o=jsonpath={.data.password}"]);
  return { name, restart, password };
}

const nothingLost = { underLaterKeys: 0, lost: { deploys: 0, blobs: 0, lanes: [] } };

test("no step of a rotation changes a password, a digest or what a rollback restores", async () => {
  const { restart, password } = await installation();
  let now = await restart(oldKey);
  const first = await now.ship();
  const second = await now.ship({ "templates/more.yaml": showing({ a: "1" }) });
  const before = await password();
  for (const keys of [[oldKey, newKey], [newKey, oldKey], [newKey]]) {
    now = await restart(...keys);
    const { content, inputs, spec } = second;
    expect(await now.ship()).toMatchObject({ content, inputs, spec, effect: "none", warnings: [] });
    expect(await password()).toBe(before);
    await eventually(async () => expect(await now.report()).toEqual(nothingLost));
  }
  expect(await now.ship(undefined, { kind: "rollback" })).toMatchObject({ terms: { basedOn: first.id } });
});

test("a lane that is never deployed during a rotation keeps its password too", async () => {
  const { restart, password } = await installation();
  await (await restart(oldKey)).ship();
  const before = await password();
  // A mistake, which is taken back.
  await (await restart(newKey)).deploy(undefined, { kind: "render" });
  const rotating = await restart(newKey, oldKey);
  await eventually(async () => expect(await rotating.report()).toEqual(nothingLost));
  expect((await (await restart(newKey)).ship()).effect).toBe("none");
  expect(await password()).toBe(before);
});

test("setting a first key changes no password", async () => {
  const { restart } = await installation();
  await (await restart()).ship();
  expect((await (await restart(newKey)).ship()).effect).toBe("none");
});

test("a lost key costs only the history that it sealed", async () => {
  const { name, restart, password } = await installation();
  const first = await (await restart(oldKey)).ship({ "templates/more.yaml": showing({ a: "1" }) });
  const now = await restart(newKey);
  expect((await now.report()).lost).toMatchObject({ deploys: 1, lanes: [`${name}/sandbox`] });
  expect(await now.client.get(first.id)).toMatchObject({
    state: "succeeded",
    warnings: [expect.stringContaining("a key that is not in encryptionKey")],
  });
  expect(await now.pipeline.laneSummaries()).toHaveLength(1);
  await expect(now.deploy(undefined, { kind: "rollback", to: first.id })).rejects.toThrow("Add that key");
  await expect(now.deploy(undefined, { promote: first.id })).rejects.toThrow("Add that key");
  await now.ship(undefined, { kind: "suspend" });
  await now.ship(undefined, { kind: "resume" });

  const next = await now.ship({ "templates/more.yaml": null });
  expect(next.objects).toContainEqual(expect.objectContaining({ name: "shown", action: "pruned" }));
  expect(next.warnings.join()).toContain("makes up its passwords anew");
  expect(await now.ship()).toMatchObject({ effect: "none", warnings: [] });

  const removal = await (await restart(oldKey)).ship(undefined, { kind: "delete" });
  expect(removal.warnings.join()).toContain("delete hooks in it are not run");
  expect(await password()).toBe("");
});

test("a blob whose key is lost is stored again, though its name is the same", async () => {
  const prefix = uniqueName("store");
  const both = testStore({ prefix, encryptionKeys: [oldKey, newKey] });
  await resealAll(both);
  const content = Buffer.alloc(20_000, "x");
  const id = await both.blobs.put(content);
  both.blobs.sealer.rekey([newKey]);
  expect(await both.blobs.touch([id])).toBe(false);
  expect(await both.blobs.put(content)).toBe(id);
  expect(await testStore({ prefix, encryptionKeys: [newKey] }).blobs.get(id)).toEqual(content);
  const redis = testRedis();
  expect(Number(await redis.get(`${prefix}:blob-cache-bytes`))).toBe(
    await redis.strlen(`${prefix}:blob:${id}`),
  );
});
