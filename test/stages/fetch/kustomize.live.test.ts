import { join } from "node:path";
import { expect, test } from "vitest";
import { PermanentError, TransientError } from "../../../src/model/errors.ts";
import { tempDirectory } from "../../support/files.ts";
import { gitRepository } from "../../support/git.ts";
import { buildPacked, configMap, dir, fetcher, git, kustomizeBuild } from "./fetcher.ts";
import { webHost } from "./hosts.ts";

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
  const { dependencies } = await fetch(dir(directory, "prod"), { deploy: { kind: "deps" } });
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

test("a download sends each host only its own credentials", async () => {
  const [home, other] = await Promise.all([
    webHost({ secure: true, login: "bot:tulip" }),
    webHost({ secure: true }),
  ]);
  home.intercept = (_, response) => response.writeHead(302, { location: `${other.origin}/a.yaml` }).end();
  other.files = { "/a.yaml": configMap("moved") };
  const repositories = {
    [home.origin]: { username: "bot", password: "tulip", ca: home.ca },
    [other.origin]: { ca: other.ca },
  };
  const source = dir(await tempDirectory({ "kustomization.yaml": `resources: ["${home.origin}/a.yaml"]` }));
  const fetch = await fetcher();
  await expect(fetch(source)).rejects.toThrow('set "ca"');
  expect(await buildPacked(await fetch(source, { config: { repositories } }))).toContain("name: moved");
  expect(other.requests).toEqual([{ url: "/a.yaml", login: "" }]);
});

test("a download fails for good or for now, as its cause is", async () => {
  const host = await webHost();
  const source = dir(await tempDirectory({ "kustomization.yaml": `resources: ["${host.origin}/a.yaml"]` }));
  const fetch = await fetcher({ limits: { bytes: 2 ** 20 } });
  const failure = (intercept: typeof host.intercept) => {
    host.intercept = intercept;
    return fetch(source).catch((error) => error);
  };
  const pause = `git/${host.name}`;
  expect(await failure((_, response) => response.writeHead(404).end())).toEqual(
    new PermanentError(`${host.origin}/a.yaml answered 404 Not Found.`),
  );
  expect(await failure((_, response) => response.writeHead(503).end())).toBeInstanceOf(TransientError);
  expect(await failure((_, response) => response.writeHead(429, { "retry-after": "2" }).end())).toMatchObject(
    {
      pause,
      retryAfterMs: 2000,
    },
  );
  expect((await failure((_, response) => response.end(Buffer.alloc(2 ** 21)))).message).toContain("1 MiB");
  expect(
    (await failure((_, response) => response.writeHead(302, { location: "/" }).end())).message,
  ).toContain("redirects more than 5 times");
  host.intercept = () => true;
  await expect((await fetcher({ limits: { downloadMs: 100 } }))(source)).rejects.toMatchObject({ pause });
});
