import { expect, test } from "vitest";
import { renderStage } from "../../../src/stages/render/render.ts";
import { putFiles } from "../../../src/store/packs.ts";
import { chartApp, chartYaml, showing } from "../../support/charts.ts";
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

test("objects that aliases blow up past 100 MiB in all are refused", async () => {
  const services = await stageServices();
  const file = (at) =>
    `apiVersion: v1\nkind: Thing\nmetadata: {name: t${at}}\na: &a ${"x".repeat(30_000)}\nb: [${"*a,".repeat(99)}]\n`;
  const files = new Map(Array.from({ length: 40 }, (_, at) => [`${at}.yaml`, Buffer.from(file(at))]));
  const recipe = { kind: "manifests", paths: ["."] };
  const installs = [
    { name: "a", namespace: "a", path: ".", recipe, files: await putFiles(services.blobs, files) },
  ];
  await expect(
    renderStage(services)({ namespace: "a", installs }, stageContext(), undefined),
  ).rejects.toThrow("the install's objects are past the limit of 100 MiB");
});

test.runIf(process.platform === "linux")(
  "a chart that takes too much memory fails its own deploy",
  async () => {
    const app = await chartApp();
    const files = {
      "Chart.yaml": chartYaml(),
      "templates/a.yaml": showing({ a: 'len (repeat 1500000000 "x")' }),
    };
    expect(await app.failure(files)).toContain("Helm went past its limit of 768 MiB of memory");
    expect(await app.shown({ "templates/a.yaml": showing({ a: "1" }) })).toEqual({ shown: { a: "1" } });
  },
);
