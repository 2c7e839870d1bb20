import { beforeEach, expect, it } from "vitest";
import { Programs } from "../../../../src/programs/programs.ts";
import { gitRepository, kubectlApply } from "../../../support/index.ts";
import { configMap, templatedApp } from "../template/templates.ts";

const load = '#@ load("@ytt:data", "data")\n';

beforeEach(async ({ skip }) => skip(!(await new Programs().find("ytt")), "ytt is not on PATH"));

it("gives ytt its data values and libraries, leaves tags alone, and adds the owner and labels", async () => {
  const text = `${load}#@ load("lib/join.star", "join")
#@ v = data.values
---
apiVersion: v1
kind: ConfigMap
metadata: {name: out, labels: {team: theirs}}
data:
  text: #@ join([v.app.name, v.target.name, v.region, v.values.big, v.values.n, v.values.kept, v.owner.data.size])
  file: #@ data.read("motd.cfg")
  tag: $(app.name)$
---
${configMap("a: b", "second")}`;
  const owner = { apiVersion: "v1", kind: "ConfigMap", name: "owner" };
  const app = await templatedApp(
    { ytt: { values: { big: 9007199254740993n, n: "no" }, context: { region: "#@ eu" }, owner } },
    {
      "out.yaml": text,
      "defaults.yaml": "#@data/values\n---\nvalues: {kept: default, big: 0}\n",
      "lib/join.star": 'def join(items):\n  return " ".join([str(item) for item in items])\nend\n',
      "motd.cfg": "hello",
    },
    { labels: { team: "ours" } },
  );
  const metadata = { name: "owner", namespace: app.name };
  await kubectlApply({ apiVersion: "v1", kind: "ConfigMap", metadata, data: { size: "large" } });
  const { error, objects } = await app.run();
  expect(error).toBeUndefined();
  expect(objects.map(({ name }) => name)).toEqual(expect.arrayContaining(["out", "second"]));
  expect(await app.live()).toMatchObject({
    metadata: { labels: { team: "ours" }, ownerReferences: [owner] },
    data: {
      text: `${app.name} sandbox #@ eu 9007199254740993 no default large`,
      file: "hello",
      tag: "$(app.name)$",
    },
  });
});

it("works with a schema that declares only what it needs, and masks a secret that the schema refuses", async () => {
  const app = await templatedApp(
    { ytt: { valuesFrom: [{ secret: "db", key: "password", targetPath: "port" }] } },
    {
      "schema.yaml": "#@data/values-schema\n---\nvalues: {port: 0}\n",
      "out.yaml": load + configMap("port: #@ str(data.values.values.port)"),
    },
  );
  const metadata = { name: "db", namespace: app.name };
  await kubectlApply({ apiVersion: "v1", kind: "Secret", metadata, stringData: { password: "hunter2-ytt" } });
  const { error } = await app.run();
  expect(error?.message).toContain("port: ***");
  expect(app.logLines.join()).not.toContain("hunter2-ytt");
  await app.runWith({ ytt: { values: { port: 80 } } });
  expect((await app.live()).data).toEqual({ port: "80" });
});

it("stops a runaway script by name, passes on ytt's errors, and goes on working", async () => {
  const spin =
    "#@ for a in range(1000000000):\n#@   for b in range(1000000000):\n#@     c = a\n#@   end\n#@ end\n";
  const app = await templatedApp(
    { ytt: { paths: ["good.yaml"] } },
    { "good.yaml": configMap("a: b"), "spin.yaml": spin, "bad.yaml": `${load}a: #@ data.values.nope\n` },
  );
  expect((await app.runWith({ ytt: { paths: ["spin.yaml"], timeout: "300ms" } })).error?.message).toContain(
    `ytt, on spin.yaml of install ${app.name}, was stopped after 0.3 s.`,
  );
  expect((await app.runWith({ ytt: { paths: ["bad.yaml"] } })).error?.message).toMatch(/nope.*bad\.yaml:2/s);
  expect((await app.run()).state).toBe("succeeded");
});

it("refuses files that ytt would drop or crash on", async () => {
  const text = configMap("a: b");
  const app = await templatedApp(
    { ytt: { paths: ["a.YAML"] } },
    { "a.YAML": text, "b.yaml": text.replaceAll("\n", "\r") },
  );
  expect((await app.run()).error?.message).toContain("ytt would leave out a.YAML.");
  expect((await app.runWith({ ytt: { paths: ["b.yaml"] } })).error?.message).toContain(
    "b.yaml ends its lines with CR",
  );
});

it("renders again for a new revision only if a script may read it", async () => {
  const repository = await gitRepository({
    "plain.yaml": load + configMap("a: #@ data.values.source.url"),
    "reads.yaml": load + configMap("a: #@ data.values.source.revision"),
  });
  const reads = { ytt: { paths: ["reads.yaml"] } };
  const app = await templatedApp({ ytt: { paths: ["plain.yaml"] } }, {}, { source: { git: repository.url } });
  await app.run();
  await app.runWith(reads);
  await repository.commit({ "README.md": "news" });
  expect((await app.run()).stages.render?.cached).toBe(true);
  const { revision } = await app.runWith(reads);
  expect((await app.live()).data.a).toBe(revision);
});
