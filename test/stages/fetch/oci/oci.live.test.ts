import { execa } from "execa";
import { describe, expect, onTestFinished, test } from "vitest";
import which from "which";
import { sha256 } from "../../../../src/model/digest.ts";
import type { Source } from "../../../../src/model/spec/source.ts";
import { tar, tgz } from "../../../formats/archive/tar.ts";
import { pushBlob, pushLayers, pushManifest } from "../../../registry/push.ts";
import { account, serve, startDistribution } from "../../../registry/servers.ts";
import { gitRepository, sandbox, tempDirectory, uniqueName } from "../../../support/index.ts";
import { stageServices } from "../../../support/stage.ts";
import { configMap, fetcher } from "../fetcher.ts";

const oci = (reference: string, path = "."): Source => ({ kind: "oci", url: `oci://${reference}`, path });
const [a, b, c] = ["a", "b", "c"].map(configMap);

/** A new repository in the sandbox's registry, which `fetch` reaches through a relay that can spoil blobs. */
async function repository(options: Parameters<typeof fetcher>[0] = {}) {
  const path = uniqueName("oci");
  const faults = { spoil: (body: Buffer) => body };
  const relay = await serve(async ({ url = "", method, headers }, response) => {
    const reply = await fetch(`http://${sandbox().registry}${url}`, {
      method,
      headers: { accept: headers.accept ?? "*/*" },
    });
    const body = Buffer.from(await reply.arrayBuffer());
    const digest = reply.headers.get("docker-content-digest") ?? "";
    response.writeHead(reply.status, { "docker-content-digest": digest }).end(faults.spoil(body));
  });
  const config = { registries: { [relay.host]: { insecure: true } } };
  const asked = () => relay.requests.splice(0).map(({ method, url }) => `${method} ${url?.split("/")[3]}`);
  return {
    direct: `${sandbox().registry}/${path}`,
    name: `${relay.host}/${path}`,
    fetch: await fetcher({ config, ...options }),
    config,
    faults,
    asked,
  };
}

describe("reads", () => {
  test("the files and directories that oras pushes", async () => {
    const { direct, name, fetch } = await repository();
    const cwd = await tempDirectory({ "a.yaml": a, "deep/b.yaml": b, "apps/web/c.yaml": c });
    await execa(
      "oras",
      ["push", "--plain-http", `${direct}:1`, "a.yaml", "deep/b.yaml:text/yaml", "apps/web/"],
      {
        cwd,
      },
    );
    const fetched = await fetch(oci(`${name}:1`));
    expect(fetched.files).toEqual({ "a.yaml": a, "deep/b.yaml": b, "apps/web/c.yaml": c });
    expect(fetched.revision).toBe((await execa("crane", ["digest", `${direct}:1`])).stdout);
    expect((await fetch(oci(`${name}:1`, "apps"))).files).toEqual({ "apps/web/c.yaml": c });
  });

  test("the current directory, and a lone tarball, that oras pushes", async () => {
    const { direct, name, fetch } = await repository();
    const push = async (tag: string, what: string, files: Record<string, string | Buffer>) =>
      execa("oras", ["push", "--plain-http", `${direct}:${tag}`, what], { cwd: await tempDirectory(files) });
    await push("here", ".", { "a.yaml": a });
    await push("packed", "all.tgz", { "all.tgz": tgz({ "b.yaml": b }) });
    expect((await fetch(oci(`${name}:here`))).files).toEqual({ "a.yaml": a });
    expect((await fetch(oci(`${name}:packed`))).files).toEqual({ "b.yaml": b });
  });

  test("an artifact in Flux's format, packed or static", async () => {
    const { direct, name, fetch } = await repository();
    const [content, config] = ["content.v1", "config.v1+json"].map(
      (type) => `application/vnd.cncf.flux.${type}`,
    );
    const files = { "kustomization.yaml": "resources: [a.yaml]\n", "a.yaml": a };
    const packed = { mediaType: `${content}.tar+gzip`, content: tgz({ ".": null, ...files }) };
    await pushLayers(direct, "latest", [packed], config);
    await pushLayers(direct, "static", [{ mediaType: content, content: b }], config);
    const fetched = await fetch(oci(name));
    expect([fetched.install.recipe.kind, fetched.files]).toEqual(["kustomize", files]);
    expect((await fetch(oci(`${name}:static`))).files).toEqual({ "manifest.yaml": b });
  });

  test("an image as its layers and whiteouts leave it, through an index", async () => {
    const { direct, name, fetch } = await repository();
    const lower = {
      "m/gone.yaml": a,
      "m/old/x.yaml": a,
      "m/changed.yaml": a,
      "m/kept.yaml": a,
      "srv/l.yaml": c,
    };
    const upper = {
      "m/.wh.gone.yaml": "",
      "m/old/y.yaml": b,
      "m/old/.wh..wh..opq": "",
      "m/changed.yaml": b,
      "m/link.yaml": { link: "/srv/l.yaml" },
    };
    const plain = { content: tar(upper), mediaType: "application/vnd.oci.image.layer.v1.tar" };
    const image = await pushLayers(direct, "one", [{ content: tgz(lower) }, { content: tgz({}) }, plain]);
    const attestation = await pushLayers(direct, "other", [{ content: "{}", mediaType: "application/json" }]);
    const manifests = [
      { ...attestation, platform: { os: "unknown", architecture: "unknown" } },
      { ...image, platform: { os: "linux", architecture: "arm64" } },
    ];
    const index = await pushManifest(direct, "all", "index", { manifests });
    const fetched = await fetch(oci(`${name}:all`, "m"));
    expect(fetched.files).toEqual({
      "m/changed.yaml": b,
      "m/kept.yaml": a,
      "m/old/y.yaml": b,
      "m/link.yaml": c,
    });
    expect(fetched.revision).toBe(index.digest);
  });

  test("a chart that helm pushes, with Chart.yaml at the root", async () => {
    const { name, fetch } = await repository();
    const chart = name.split("/")[1];
    const cwd = await tempDirectory({
      "c/Chart.yaml": `{apiVersion: v2, name: ${chart}, version: 1.0.0}`,
      "c/templates/a.yaml": a,
    });
    await execa("helm", ["package", "c"], { cwd });
    await execa("helm", ["push", "--plain-http", `${chart}-1.0.0.tgz`, `oci://${sandbox().registry}`], {
      cwd,
    });
    expect((await fetch(oci(`${name}:1.0.0`, "templates"))).files).toEqual({ "templates/a.yaml": a });
  });

  test("a single layer by its digest", async () => {
    const { direct, name, fetch } = await repository();
    const [packed, plain] = [await pushBlob(direct, tgz({ "a.yaml": a })), await pushBlob(direct, b)];
    expect(await fetch(oci(`${name}@${packed}`))).toMatchObject({ revision: packed, files: { "a.yaml": a } });
    expect((await fetch(oci(`${name}@${plain}`))).files).toEqual({ "manifest.yaml": b });
  });
});

test("follows a tag that moves, unless a digest, a pin, a ref or the fleet says otherwise", async () => {
  const { direct, name, fetch } = await repository();
  const push = async (tag: string, text: string) =>
    (await pushLayers(direct, tag, [{ content: tgz({ "x.yaml": text }) }])).digest;
  const revision = async (reference: string, deploy = {}) =>
    (await fetch(oci(reference), { deploy })).revision;
  const first = await push("1", a);
  expect(await revision(`${name}:1`, { fleet: "f" })).toBe(first);
  const [second, other] = [await push("1", b), await push("2", c)];

  expect(await revision(`${name}:1`)).toBe(second);
  expect(await revision(`${name}:1@${first}`)).toBe(first);
  expect(await revision(`${name}:1`, { revisions: { web: first } })).toBe(first);
  expect(await revision(`${name}:1`, { fleet: "f" })).toBe(first);
  expect(await revision(`${name}@${first}`, { options: { offline: true, ref: "2" } })).toBe(other);
  expect(await revision(`${name}:1`, { options: { offline: true, ref: first } })).toBe(first);
});

test("downloads once for all workers, and asks nothing about a digest that is known", async () => {
  const prefix = uniqueName("shared");
  const { direct, name, config, asked, fetch } = await repository({ services: await stageServices(prefix) });
  const worker = async () => fetcher({ config, services: await stageServices(prefix) });
  const { digest } = await pushLayers(direct, "1", [{ content: tgz({ "a.yaml": a }) }]);

  await Promise.all([fetch, await worker(), await worker()].map((each) => each(oci(`${name}@${digest}`))));
  expect(asked()).toEqual(["GET manifests", "GET blobs"]);
  const later = await (await worker())(oci(`${name}@${digest}`));
  expect([later.files, later.seen.holds, asked()]).toEqual([{ "a.yaml": a }, [], []]);
  expect((await fetch(oci(`${name}:1`))).seen.holds).toEqual([`registry/${name.split("/")[0]}`]);
  expect(asked()).toEqual(["HEAD manifests"]);
});

describe("refuses by name", () => {
  test("a manifest or layer that fails its digest, and keeps nothing of it", async () => {
    const { direct, name, fetch, faults } = await repository();
    const content = tgz({ "a.yaml": a });
    const layer = await pushBlob(direct, content);
    const { digest } = await pushLayers(direct, "1", [{ content }]);
    faults.spoil = (body) => Buffer.concat([body, Buffer.from(" ")]);
    await expect(fetch(oci(`${name}:1`))).rejects.toThrow(`${name}@${digest} fails its digest`);
    faults.spoil = (body) => (body.equals(content) ? body.subarray(0, 40) : body);
    await expect(fetch(oci(`${name}:1`))).rejects.toThrow(`${name}@${layer} fails its digest`);
    faults.spoil = (body) => body;
    expect((await fetch(oci(`${name}:1`))).files).toEqual({ "a.yaml": a });
  });

  test.each([
    ["escapes its folder", { content: tgz({ "a.yaml": a, "../b.yaml": b }) }],
    ["escapes its folder", { content: a, annotations: { "org.opencontainers.image.title": "../a.yaml" } }],
    ["outside its folder", { content: tgz({ "a.yaml": { link: "/outside" } }) }],
    ["is cut short", { content: tgz({ "a.yaml": a }).subarray(0, 60) }],
    ["unpacks past the limit of 1 MiB", { content: tgz({ "a.yaml": Buffer.alloc(2 ** 21) }) }],
  ])("a layer, each time, with: %s", async (message, layer) => {
    const { direct, name, fetch, asked } = await repository({ limits: { bytes: 2 ** 20 } });
    await pushLayers(direct, "1", [layer], "application/vnd.cncf.flux.config.v1+json");
    for (const _ of [1, 2]) {
      await expect(fetch(oci(`${name}:1`))).rejects.toThrow(new RegExp(`^${name}@sha256:\\w+ .*${message}`));
      expect(asked()).toContain("GET blobs");
    }
  });

  test("an artifact that is too large, before downloading it", async () => {
    const { direct, name, fetch, asked } = await repository({ limits: { bytes: 2 ** 20 } });
    const content = Buffer.alloc(2 ** 20 + 1);
    await pushLayers(direct, "1", [{ content }]);
    await expect(fetch(oci(`${name}:1`))).rejects.toThrow("past the limit of 1 MiB");
    expect(asked()).not.toContain("GET blobs");
    const layer = `${name}@${await pushBlob(direct, content)}`;
    await expect(fetch(oci(layer))).rejects.toThrow(`limit of 1048576 bytes for ${layer}`);
  });

  test("a tag or digest that does not exist", async () => {
    const { name, fetch } = await repository();
    await expect(fetch(oci(`${name}:9`))).rejects.toThrow(`${name} has no tag "9"`);
    const absent = `${name}@sha256:${"0".repeat(64)}`;
    await expect(fetch(oci(absent))).rejects.toThrow(`${absent} does not exist`);
  });

  test("an artifact whose kustomization names a repository on the worker's disk", async () => {
    const { direct, name, fetch } = await repository();
    const { directory } = await gitRepository({ "kustomization.yaml": "resources: []\n" });
    await pushLayers(direct, "1", [
      { content: tgz({ "kustomization.yaml": `resources: ["file://${directory}"]` }) },
    ]);
    await expect(fetch(oci(`${name}:1`))).rejects.toThrow("may not use one on the machine that fetches");
  });
});

test("does not take a manifest for a layer when the registry falters", async () => {
  const manifest = JSON.stringify({ schemaVersion: 2, layers: [] });
  const { host } = await serve(({ url }, response) =>
    url?.includes("/blobs/") ? response.end(manifest) : response.writeHead(500).end(),
  );
  const fetch = await fetcher({ config: { registries: { [host]: { insecure: true } } } });
  await expect(fetch(oci(`${host}/shop@sha256:${sha256(manifest)}`))).rejects.toThrow("answered 500");
});

const missing = ["docker-registry", "openssl"].find((program) => !which.sync(program, { nothrow: true }));

test.skipIf(missing)(
  `gives a cached private artifact only to workers that could pull it${missing ? ` (${missing} is not installed)` : ""}`,
  async () => {
    const { host, ca, stop } = await startDistribution();
    onTestFinished(stop);
    const cwd = await tempDirectory({ "a.yaml": a });
    const login = ["--ca-file", ca, "-u", account.username, "-p", account.password];
    const { stdout } = await execa("oras", ["push", ...login, "--format=json", `${host}/shop:1`, "a.yaml"], {
      cwd,
    });
    const prefix = uniqueName("shared");
    const as = async (credentials: object, reference: string) => {
      const config = { registries: { [host]: { ca, ...credentials } } };
      return (await fetcher({ config, services: await stageServices(prefix) }))(oci(reference));
    };
    for (const reference of [JSON.parse(stdout).reference, `${host}/shop@sha256:${sha256(a)}`]) {
      expect(Object.values((await as(account, reference)).files)).toEqual([a]);
      await expect(as({}, reference)).rejects.toThrow("denied access to shop");
      await expect(as({ ...account, password: "wrong" }, reference)).rejects.toThrow("denied access to shop");
    }
  },
);
