import { join } from "node:path";
import { expect, test } from "vitest";
import { PermanentError } from "../../../src/model/errors.ts";
import { kinds } from "../../../src/model/kinds.ts";
import { buildPacked, configMap, dir, fetcher, git, kustomizeBuild } from "../../stages/fetch/fetcher.ts";
import { webHost } from "../../stages/fetch/hosts.ts";
import { tempDirectory } from "../../support/files.ts";
import { gitRepository } from "../../support/git.ts";

const patch = (name: string, key: string) => `${configMap(name)}data:\n  ${key}: "off"\n`;
const patcher = (name: string, path: string) =>
  `{apiVersion: builtin, kind: PatchTransformer, metadata: {name: ${name}}, path: "${path}"}`;

test("packs a kustomization's closure byte for byte, with what its plugin configs name", async () => {
  const used = {
    "base/kustomization.yml": "\ufeffResources:\r\n- web.yaml\r\n",
    "base/web.yaml": configMap("web"),
    "extra/kustomization.yaml":
      "kind: Component\nconfigMapGenerator: [{name: c, files: [k=c.txt], envs: [.env]}]",
    "extra/c.txt": "c",
    "extra/.env": "A=1",
    "plugins/kustomization.yaml": "resources: [config.yaml]",
    "plugins/config.yaml": patcher("a", "a.yaml"),
    "prod/kustomization.yaml": `resources: [../base/]\ncomponents: [../extra]\ntransformers: [../plugins, '${patcher("b", "b.yaml")}']`,
    "prod/a.yaml": patch("web", "a"),
    "prod/b.yaml": patch("web", "b"),
  };
  const directory = await tempDirectory({ ...used, "base/unused.yaml": "", "plugins/a.yaml": "" });
  const fetched = await (await fetcher())(dir(directory, "prod"));
  expect(fetched.files).toEqual(used);
  expect(await buildPacked(fetched)).toBe(await kustomizeBuild(join(directory, "prod")));
});

test.each([
  ["resources:\n- a.yaml\n- ingres.yaml", ':3 lists "ingres.yaml", which does not exist.'],
  ["resources: [../../x]", ':1 lists "../../x", which is outside the source.'],
  ["crds: [/srv/x]", ':1 lists "/srv/x", which is outside the source.'],
  ["resources: [.]", ':1 lists ".", which leads back here, in a cycle.'],
  ["resources: [../bare]", ':1 lists "../bare", which holds no kustomization.yaml.'],
  ["patches: [{path: ../bare}]", ':1 lists "../bare", which is a directory, not a file.'],
  ["components: [a.yaml]", ':1 lists "a.yaml", which is a file, not a directory'],
  ["crds: [.towline-remote/a]", ':1 lists ".towline-remote/a", but the name .towline-remote is reserved'],
  ["transformers: [../patched]", ':1 lists "../patched", which changes plugin configs with "patches"'],
  [`transformers:\n- '${patcher("a", "../../x")}'`, ':2 lists "../../x", which is outside the source.'],
  [String.raw`transformers: ["kind: A # note\Lpath: ../../x"]`, ":1 lists text that is neither valid YAML"],
  ["\nhelmCharts: [{name: cache}]", ":2 lists the chart cache, which is not at"],
  [
    'patchesStrategicMerge: ["stringData: {pw: tulip"]',
    ":1 lists text that is neither valid YAML nor the path",
  ],
  ['patchesStrategicMerge: ["a: b/../../../x"]', ":1 lists text that is neither valid YAML nor the path"],
  ["resources: [a.yaml", ":"],
])("refuses %j with file and line", async (kustomization, message) => {
  const directory = await tempDirectory({
    "prod/kustomization.yaml": kustomization,
    "prod/a.yaml": "",
    "prod/.towline-remote/a": "",
    "bare/a.yaml": "",
    "patched/kustomization.yaml": "patches: []",
  });
  const error = await (await fetcher())(dir(directory, "prod")).catch((error) => error);
  expect(error).toBeInstanceOf(PermanentError);
  expect(error.message).toContain(`prod/kustomization.yaml${message}`);
});

test("brings in remote bases and files, so that the build gives the same objects with no network", async () => {
  const host = await webHost();
  host.files = {
    "/web.yaml": configMap("web"),
    "/api/file/raw?ref=main": configMap("raw"),
    "/conf/app.conf": "port 80",
    "/patch.yaml": patch("web", "a"),
    "/inline.yaml": patch("web", "b"),
    "/plugin.yaml": patcher("a", `${host.origin}/patch.yaml`),
  };
  const library = await gitRepository({
    "base/kustomization.yaml": `resources: [../shared, "${host.origin}/web.yaml"]`,
    "shared/kustomization.yaml": "resources: [a.yaml]",
    "shared/a.yaml": configMap("shared"),
  });
  await library.git("tag", "v1");
  await library.commit({ "shared/a.yaml": configMap("newer") });
  const directory = await tempDirectory({
    "prod/kustomization.yaml": `
namePrefix: prod-
resources:
- ${host.origin}${library.directory}//base?ref=v1
- ${host.origin}/api/file/raw?ref=main
configMapGenerator: [{name: conf, files: ["${host.origin}/conf/app.conf"]}]
transformers: ["${host.origin}/plugin.yaml", '${patcher("b", `${host.origin}/inline.yaml`)}']`,
  });
  const fetch = await fetcher();
  const fetched = await fetch(dir(directory, "prod"));
  const inPlace = await kustomizeBuild(join(directory, "prod"));
  host.close();
  expect(inPlace).toContain("prod-shared");
  expect(await buildPacked(fetched)).toBe(inPlace);
  const { dependencies } = await fetch(dir(directory, "prod"), { deploy: { kind: kinds.deps } });
  expect(dependencies).toEqual(["prod/kustomization.yaml"]);
});

test("sees a remote base move while the source stays, and finds a cycle through it", async () => {
  const library = await gitRepository({
    "kustomization.yaml": "resources: [a.yaml]",
    "a.yaml": configMap("one"),
  });
  const app = await gitRepository({ "kustomization.yaml": `resources: ["${library.url}"]` });
  const fetch = await fetcher();
  await fetch(git(app.url));
  await library.commit({ "a.yaml": configMap("two") });
  expect(await buildPacked(await fetch(git(app.url)))).toContain("name: two");
  await library.commit({ "kustomization.yaml": `resources: ["${app.url}"]` });
  await expect(fetch(git(app.url))).rejects.toThrow("in a cycle");
  await library.commit({ "kustomization.yaml": "resources: [../../kustomization.yaml]" });
  await expect(fetch(git(app.url))).rejects.toThrow("which is outside the source");
});

test("a remote repository cannot use a local one as a base", async () => {
  const host = await webHost();
  const local = await gitRepository({ "kustomization.yaml": "" });
  const app = await gitRepository({ "kustomization.yaml": `resources: ["${local.url}"]` });
  await expect((await fetcher())(git(host.origin + app.directory))).rejects.toThrow(
    "A remote repository may not",
  );
});
