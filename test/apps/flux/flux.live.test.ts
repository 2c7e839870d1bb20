// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are Flux's variables
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import which from "which";
import { readYaml } from "../../../src/formats/yaml/yaml.ts";
import { pushLayers } from "../../registry/push.ts";
import { chartYaml, helm, packageChart, showing, succeeded } from "../../support/charts.ts";
import {
  createNamespace,
  gitRepository,
  kubectl,
  kubectlApply,
  kubectlGet,
  sandbox,
  tempDirectory,
  uniqueName,
} from "../../support/index.ts";
import { ageKey } from "../../support/sops.ts";
import { configMap, discoveryRig, yaml } from "../rig.ts";
import { deployment, fluxIn, ownSource } from "./resources.ts";

const chart = {
  "chart/Chart.yaml": chartYaml(),
  "chart/templates/shown.yaml": showing({ word: ".Values.word" }, "{{ .Release.Name }}"),
};

async function fleet(files: Record<string, string>, config: object = {}) {
  const repository = await gitRepository(files);
  const entry = { flux: { git: repository.url, ref: "main", path: "cluster" }, cluster: "sandbox" };
  return { ...(await discoveryRig({ fleet: entry }, { config: { ...config } })), repository };
}

test("brings up a bootstrapped repository on an empty cluster, with nested definitions that follow git", async () => {
  const namespace = uniqueName();
  const { ks, hr, resource } = fluxIn(namespace);
  const key = ageKey();
  const secret = (name: string, stringData: object) => ({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name, namespace },
    stringData,
  });
  const controller = deployment("source-controller", "example.com/controller", namespace);
  const sourceRef = { kind: "GitRepository", name: "sync" };
  const substituteFrom = [
    { kind: "ConfigMap", name: "settings" },
    { kind: "Secret", name: "words" },
  ];
  await kubectlApply(
    { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } },
    secret("key", { "a.agekey": key.identity }),
  );
  const { find, run, repository, logLines } = await fleet(
    {
      "cluster/flux-system/gotk-components.yaml": `# Flux Version: v2.7.0\n${yaml({
        ...controller,
        metadata: { ...controller.metadata, labels: { "app.kubernetes.io/part-of": "flux" } },
      })}`,
      "cluster/flux-system/gotk-sync.yaml": yaml(
        fluxIn("flux-system").resource("GitRepository", "flux-system", {
          url: "ssh://git@example.com/fleet",
          ref: { branch: "main" },
          secretRef: { name: "flux-system" },
        }),
        ks("root", { path: "./cluster", decryption: { provider: "sops", secretRef: { name: "key" } } }),
      ),
      "cluster/words.yaml": key.encrypt(
        "words.yaml",
        yaml(secret("words", { WORD: "swordfish" })),
        "^stringData$",
      ),
      "cluster/apps.yaml": yaml(
        ks("apps", { sourceRef, postBuild: { substituteFrom } }),
        ks("settings"),
        resource("Alert", "all", {}),
      ),
      "settings/all.yaml": yaml(configMap("settings", { NAME: "one" }, namespace)),
      "apps/all.yaml": yaml(hr("web", { releaseName: "${NAME}", values: { word: "${WORD}${UNSET}" } })),
      ...chart,
    },
    { encryptionKey: "k".repeat(32) },
  );
  const name = (kind: string, name: string) => `${kind}.${namespace}.${name}`;
  const order = [name("ks", "root"), name("ks", "settings"), name("ks", "apps"), name("hr", "web")];

  const first = await find();
  expect(first.messages).toEqual([]);
  expect(first.apps.map(({ name }) => name)).toEqual(order.toSorted());
  expect(first.apps[1]?.definition).toMatchObject({ dependsOn: order.slice(0, 2) });
  expect(JSON.stringify(first)).not.toContain("swordfish");
  const deploys = [];
  for (const app of order) deploys.push(succeeded(await run({ app })));
  expect(deploys[2]?.warnings).toEqual(["These variables are not set, and are taken as empty: UNSET."]);
  expect((await kubectlGet("-n", namespace, "configmap/one")).data).toEqual({ word: "swordfish" });
  expect((await kubectlGet("-n", namespace, "deployments")).items).toEqual([]);
  expect(logLines.join()).not.toContain("swordfish");

  await repository.commit({ "settings/all.yaml": yaml(configMap("settings", { NAME: "two" }, namespace)) });
  const second = await find();
  expect(second.changed).toEqual([name("hr", "web")]);
  expect(second.apps[0]?.definition).toMatchObject({ installs: [{ helm: { release: "two" } }] });
});

test("a problem names its field's line and keeps the last good definitions, and a root that fails removes nothing", async () => {
  const { ks, hr, resource } = fluxIn("shop");
  const generator = resource("ArtifactGenerator", "all", {
    sources: [{ alias: "own", ...ownSource }],
    artifacts: [{ name: "apps", copy: [{ from: "@own/teams/shop/**", to: "@artifact/" }] }],
  });
  const apps = (spec: object = {}) =>
    yaml(
      generator,
      ks("apps", { path: "./", sourceRef: { kind: "ExternalArtifact", name: "apps" }, ...spec }),
    );
  const { find, run, repository } = await fleet({
    "cluster/apps.yml": apps(),
    "teams/shop/all.yaml": yaml(hr("web"), hr("mail")),
    ...chart,
  });
  const first = await find();
  expect(first.standings).toEqual({
    "hr.shop.mail": "current",
    "hr.shop.web": "current",
    "ks.shop.apps": "current",
  });
  expect(first.apps[0]?.origin).toMatchObject({
    kind: "HelmRelease",
    name: "mail",
    file: "teams/shop/all.yaml",
  });
  expect(first.apps[2]?.definition).not.toHaveProperty("dependsOn");

  const faulty = yaml(
    hr("mail"),
    hr("web", { upgrade: { novelty: true } }),
    resource("ResourceSet", "many", {}),
  );
  await repository.commit({ "teams/shop/all.yaml": `\ufeff${faulty.replaceAll("\n", "\r\n")}` });
  const second = await find();
  const line = faulty.split("\n").indexOf("    novelty: true") + 1;
  expect(second.messages).toEqual([
    expect.stringContaining(
      `teams/shop/all.yaml:${line}: HelmRelease shop/web: spec.upgrade: unknown key "novelty"`,
    ),
    expect.stringMatching(
      /^teams\/shop\/all.yaml:\d+: ResourceSet shop\/many: Towline neither runs nor applies it/,
    ),
  ]);
  expect(second.standings).toMatchObject({ "hr.shop.mail": "current", "hr.shop.web": "set-aside" });

  await repository.commit({ "cluster/apps.yml": "a: [", "teams/shop/all.yaml": yaml(hr("web"), hr("mail")) });
  const third = await find();
  expect(third.messages).toEqual([expect.stringMatching(/^cluster\/apps.yml:1: /)]);
  expect(Object.values(third.standings)).not.toContain("gone");

  await repository.commit({ "cluster/apps.yml": apps({ serviceAccountName: "tenant", novelty: true }) });
  await find();
  expect((await run({ app: "ks.shop.apps" })).error?.message).toMatch(/is not deployed .*novelty/);

  await repository.commit({ "cluster/apps.yml": apps({ kubeConfig: {} }) });
  expect(Object.values((await find()).standings)).toEqual(["set-aside", "set-aside", "set-aside"]);
  expect((await run({ app: "hr.shop.mail" })).error?.message).toMatch(/is not deployed .*kubeConfig/);
});

test("the flags that bootstrap's patches give the controllers confine every app", async () => {
  const patch = [
    { op: "add", path: "/spec/template/spec/containers/0/args", value: ["--default-service-account=a"] },
  ];
  const directory = await tempDirectory({
    "cluster/flux-system/gotk-components.yaml": yaml(deployment("kustomize-controller", "a", "flux-system")),
    "cluster/flux-system/kustomization.yaml": yaml({
      resources: ["gotk-components.yaml"],
      patches: [{ target: { kind: "Deployment" }, path: "flags.json" }],
    }),
    "cluster/flux-system/flags.json": JSON.stringify(patch),
    "cluster/web.yaml": yaml(fluxIn("shop").ks("web")),
  });
  const { find, pipeline } = await discoveryRig({ fleet: { flux: { dir: directory, path: "cluster" } } });
  await find();
  expect(await pipeline.catalogue.specs("ks.shop.web")).toMatchObject([
    { limits: [{ serviceAccount: { namespace: "shop", name: "a" } }] },
  ]);
});

test("takes over a release of an OCI chart without touching its objects", async () => {
  const namespace = await createNamespace();
  const { hr, resource } = fluxIn(namespace);
  const workload = (labels: object) => {
    const { spec, ...rest } = deployment("web", "example.com/web:{{ .Values.tag }}");
    const metadata = { ...spec.template.metadata, annotations: { chart: "{{ .Chart.Version }}" } };
    return yaml({
      ...rest,
      metadata: { name: "web", labels },
      spec: { ...spec, template: { ...spec.template, metadata } },
    });
  };
  const packaged = await packageChart("web", "1.0.0", { "templates/shown.yaml": workload({}) });
  const registry = `oci://${sandbox().registry}/${namespace}`;
  const pushed = await helm(["push", packaged.path, registry, "--plain-http"]);
  const [, digest] = /sha256:(\w{12})/.exec(pushed.stdout + pushed.stderr) ?? [];
  // The chart as Flux installs it: with its digest in the version, and Flux's labels.
  const labels = { "helm.toolkit.fluxcd.io/name": "web", "helm.toolkit.fluxcd.io/namespace": namespace };
  const asFlux = await tempDirectory({
    "Chart.yaml": chartYaml("web", `1.0.0+${digest}`),
    "templates/shown.yaml": workload(labels),
  });
  await helm(["install", "web", asFlux, "-n", namespace, "--set-string", "tag=1"]);
  const before = await kubectlGet("-n", namespace, "deployment/web", "--show-managed-fields");
  const at = before.metadata.managedFields.findIndex(({ manager }) => manager === "helm");
  const patch = [{ op: "replace", path: `/metadata/managedFields/${at}/manager`, value: "helm-controller" }];
  await kubectl(["patch", "deployment/web", "-n", namespace, "--type=json", "-p", JSON.stringify(patch)]);

  const { find, run } = await fleet({
    "cluster/web.yaml": yaml(
      resource("OCIRepository", "web", { url: `${registry}/web`, ref: { tag: "1.0.0" }, insecure: true }),
      hr("web", { chartRef: { kind: "OCIRepository", name: "web" }, values: { tag: "1" } }),
    ),
  });
  expect((await find()).messages).toEqual([]);
  const app = `hr.${namespace}.web`;
  expect(succeeded(await run({ app, kind: "diff" })).objects).toMatchObject([{ action: "unchanged" }]);
  succeeded(await run({ app }));
  const after = await kubectlGet("-n", namespace, "deployment/web");
  expect([after.metadata.uid, after.spec]).toEqual([before.metadata.uid, before.spec]);
});

test("a chart that checks who owns its objects keeps them, and a health check in CEL decides a deploy", async () => {
  const namespace = uniqueName();
  const { ks, hr } = fluxIn(namespace);
  const owner = 'dig "metadata" "annotations" "meta.helm.sh/release-name" "" $live';
  const check = {
    apiVersion: "v1",
    kind: "ConfigMap",
    current: "data.state == 'open'",
    failed: "data.state == 'shut'",
  };
  const directory = await tempDirectory({
    "cluster/all.yaml": yaml(hr("web"), ks("shop", { wait: true, healthCheckExprs: [check] })),
    "shop/state.yaml": yaml(configMap("state", { state: "shut" }, namespace)),
    "chart/Chart.yaml": chartYaml(),
    "chart/templates/own.yaml": `{{ $live := lookup "v1" "ConfigMap" .Release.Namespace "own" }}
{{- if or (not $live) (eq (${owner}) .Release.Name) }}\n${yaml(configMap("own"))}{{ end }}`,
  });
  const { find, run } = await discoveryRig({
    fleet: { flux: { dir: directory, path: "cluster" }, cluster: "sandbox" },
  });
  expect((await find()).messages).toEqual([]);
  const app = `hr.${namespace}.web`;
  succeeded(await run({ app }));
  expect(succeeded(await run({ app, kind: "diff" })).objects).toMatchObject([{ action: "unchanged" }]);
  expect((await run({ app: `ks.${namespace}.shop` })).error?.message).toContain(
    "data.state == 'shut' is true",
  );
});

test("follows an image policy wherever its marker ends up in a container", async () => {
  const namespace = uniqueName();
  const { ks, hr, resource } = fluxIn(namespace);
  const image = `${sandbox().registry}/${namespace}/web`;
  for (const tag of ["1.0.0", "1.1.0", "2.0.0"]) await pushLayers(image, tag, []);
  const marked = (text: string, value: string, part = "") =>
    text.replace(`${value}\n`, `${value} # {"$imagepolicy": "${namespace}:web${part}"}\n`);
  const workload = marked(yaml(deployment("web", `${image}:1.0.0`)), ":1.0.0");
  const overlay = (newTag: string) => yaml({ resources: ["../plain"], images: [{ name: image, newTag }] });
  const automation = (suspend: boolean) =>
    yaml(
      resource("ImageUpdateAutomation", "all", {
        sourceRef: ownSource,
        git: { push: { branch: "main" } },
        suspend,
      }),
    );
  const { find, run, client, repository } = await fleet(
    {
      "cluster/automation.yaml": automation(false),
      "cluster/releases.yaml": yaml(ks("releases")),
      "cluster/all.yaml": yaml(
        ...["plain", "overlaid", "pinned", "other"].map((name) => ks(name)),
        resource("ImageRepository", "web", { image, interval: "2m", insecure: true }),
        resource("ImagePolicy", "web", {
          imageRepositoryRef: { name: "web" },
          policy: { semver: { range: "1.x" } },
        }),
      ),
      "plain/web.yaml": workload,
      "plain/kustomization.yaml": yaml({ resources: ["web.yaml"] }),
      "overlaid/kustomization.yaml": marked(overlay("1.1.0"), "1.1.0", ":tag"),
      "pinned/kustomization.yaml": overlay("0.9.0"),
      "releases/all.yaml": marked(
        yaml(hr("marked", { values: { tag: "1.0.0" } }), hr("unmarked", { values: { tag: "1.0.0" } })),
        "1.0.0",
        ":tag",
      ),
      "other/all.yaml": marked(yaml(configMap("versions", { web: "1.0.0" })), "1.0.0", ":tag"),
      "chart/Chart.yaml": chartYaml(),
      "chart/templates/web.yaml": yaml(deployment("web", `${image}:{{ .Values.tag }}`)),
    },
    { registries: { [sandbox().registry]: { insecure: true } } },
  );
  const { apps, problems } = await find();
  const following = apps.filter(({ definition }) =>
    JSON.stringify(definition).includes("match(range='1.x')"),
  );
  expect(following.map(({ origin }) => origin.name)).toEqual(["marked", "overlaid", "plain"]);
  expect(problems).toMatchObject([
    { app: `ks.${namespace}.other`, message: expect.stringContaining("its marker in other/all.yaml:6") },
  ]);
  const { id } = succeeded(await run({ app: `hr.${namespace}.marked`, kind: "render" }));
  expect(JSON.stringify(await client.objects(id))).toContain(`${image}:1.1.0`);

  await repository.commit({ "cluster/releases.yaml": yaml(ks("releases", { novelty: 1 })) });
  const unread = (await find()).apps.find(({ origin }) => origin.name === "marked");
  expect(unread).toMatchObject({ standing: "set-aside", definition: { images: [{ image }] } });

  // Only an app whose marker is gone may go back to the tag in git.
  await repository.commit({
    "cluster/automation.yaml": automation(true),
    "cluster/releases.yaml": yaml(ks("releases")),
    "overlaid/kustomization.yaml": overlay("1.1.0"),
  });
  const stopped = (await find()).problems.filter(({ message }) => message.includes("would go back to 1.0.0"));
  expect(stopped.map(({ app }) => app).sort()).toEqual([`hr.${namespace}.marked`, `ks.${namespace}.plain`]);
  expect((await run({ app: `ks.${namespace}.plain` })).error?.message).toContain("is not deployed");
});

test("renders the objects that flux build gives", async ({ skip }) => {
  skip(!which.sync("flux", { nothrow: true }), "flux is not on PATH");
  const patch = (data: object) => ({
    target: { kind: "ConfigMap" },
    patch: yaml({ ...configMap("any"), data }),
  });
  const { ks } = fluxIn("shop");
  const kustomizations = {
    loose: ks("loose", {
      targetNamespace: "live",
      commonMetadata: { labels: { team: "shop" } },
      patches: [patch({ b: "${B:=none}" })],
    }),
    built: ks("built", {
      ...{
        targetNamespace: "live",
        namePrefix: "eu-",
        components: ["../extra"],
        patches: [patch({ b: "${A}-$${A}" })],
      },
      images: [{ name: "web", newName: "example.com/web" }],
      postBuild: { substitute: { A: "one" } },
    }),
  };
  const { find, run, client, repository } = await fleet({
    "cluster/loose.yaml": yaml(kustomizations.loose),
    "cluster/built.yaml": yaml(kustomizations.built),
    "loose/a.yml": yaml(configMap("a", {}, "elsewhere")),
    "loose/deep/b.yaml": yaml(deployment("b", "web:1")),
    "loose/skipped.json": JSON.stringify(configMap("skipped")),
    "built/kustomization.yaml": yaml({
      namePrefix: "us-",
      resources: ["../loose/deep/b.yaml"],
      images: [{ name: "web", newTag: "2" }],
    }),
    "extra/kustomization.yaml": yaml({
      kind: "Component",
      configMapGenerator: [{ name: "extra", literals: ["a=${A}"] }],
    }),
  });
  expect((await find()).messages).toEqual([]);
  const comparable = (objects) =>
    objects
      .map(({ metadata: { name, namespace, labels }, ...rest }) => ({
        ...rest,
        name,
        namespace,
        team: labels?.team,
      }))
      .sort((a, b) => a.name.localeCompare(b.name));
  for (const name of Object.keys(kustomizations)) {
    const at = (path: string) => join(repository.directory, path);
    const flags = [
      "--dry-run",
      "-n",
      "shop",
      "--path",
      at(name),
      "--kustomization-file",
      at(`cluster/${name}.yaml`),
    ];
    const { stdout } = await execa("flux", ["build", "kustomization", name, ...flags], {
      env: { KUBECONFIG: sandbox().kubeconfig },
    });
    const expected = readYaml(Buffer.from(stdout), name).map(({ value }) => value);
    const { id } = succeeded(await run({ app: `ks.shop.${name}`, kind: "render" }));
    expect(expected).toHaveLength(2);
    expect(comparable(await client.objects(id))).toEqual(comparable(expected));
  }
});
