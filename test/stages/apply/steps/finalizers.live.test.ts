import { expect, test } from "vitest";
import { createNamespace, kubectl } from "../../../support/index.ts";
import { configMap, testApp } from "../objects.ts";

const held = { ...configMap("held"), metadata: { name: "held", finalizers: ["example.test/hold"] } };

test("a pruned object that a finalizer holds is said to be still there", async () => {
  const app = await testApp();
  await app.ship([configMap("stays"), configMap("goes"), held]);
  const { objects, warnings } = await app.ship([configMap("stays")]);
  const state = "still being deleted, held by the finalizer example.test/hold";
  expect(objects.find(({ name }) => name === "held")).toMatchObject({ action: "pruned", message: state });
  expect(objects.find(({ name }) => name === "goes")).not.toHaveProperty("message");
  expect(warnings).toEqual([`ConfigMap ${app.namespace}/held is ${state}.`]);
});

test("an unchanged deploy fails while a namespace of its objects is being deleted", async () => {
  const app = await testApp();
  const other = await createNamespace();
  await app.ship([{ ...held, metadata: { ...held.metadata, namespace: other } }]);
  await kubectl(["delete", "namespace", other, "--wait=false"]);
  expect((await app.deploy()).error?.message).toContain(`Namespace ${other} is being deleted`);
});
