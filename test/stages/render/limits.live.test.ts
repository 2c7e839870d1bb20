import { expect, test } from "vitest";
import { renderStage } from "../../../src/stages/render/render.ts";
import { putFiles } from "../../../src/store/packs.ts";
import { stageContext, stageServices } from "../../support/stage.ts";

const configMap = (name, value = "") => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name },
  data: { value },
});
const many = (prefix, length) =>
  JSON.stringify({
    apiVersion: "v1",
    kind: "List",
    items: Array.from({ length }, (_, at) => configMap(prefix + at)),
  });

/** One install for each text. Gives the number of objects. */
async function render(...texts) {
  const services = await stageServices();
  const installs = texts.map(async (text, at) => ({
    name: `install-${at}`,
    namespace: "shop",
    path: ".",
    recipe: { kind: "manifests", paths: ["."] },
    files: await putFiles(services.blobs, new Map([["a.yaml", Buffer.from(text)]])),
  }));
  const fetched = { namespace: "shop", installs: await Promise.all(installs) };
  return (await renderStage(services)(fetched, stageContext(), undefined)).output.objects.length;
}

test("an app may have 10,000 objects over all its installs, and no more", async () => {
  expect(await render(many("a", 10_000))).toBe(10_000);
  await expect(render(many("a", 10_001))).rejects.toThrow("more than 10,000 objects");
  await expect(render(many("a", 10_000), many("b", 1))).rejects.toThrow("more than 10,000 objects");
});

test("an object that no API server would take is refused by name", async () => {
  const sized = (bytes) => JSON.stringify(configMap("big", "é".repeat(bytes / 2)));
  expect(await render(sized(3 * 2 ** 20 - 100))).toBe(1);
  await expect(render(sized(3 * 2 ** 20))).rejects.toThrow(
    "a.yaml:1: ConfigMap big is past the limit of 3 MiB",
  );
});

test("a YAML document past 16 MiB is refused before it is parsed", async () => {
  await expect(render(`# first\n---\n${"- [".repeat(6 * 2 ** 20)}`)).rejects.toThrow(
    "a.yaml:2: the document is past the limit of 16 MiB",
  );
});
