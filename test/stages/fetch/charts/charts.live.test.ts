import { describe, expect, test } from "vitest";
import { sha256 } from "../../../../src/model/digest.ts";
import { serve } from "../../../registry/servers.ts";
import {
  chartApp,
  chartYaml,
  helm,
  helmRuns,
  packageChart,
  showing,
  succeeded,
} from "../../../support/charts.ts";
import { sandbox, uniqueName } from "../../../support/index.ts";

/** A chart repository below `/stable`, whose index gives relative addresses unless told otherwise. */
async function repository(authorization?: string, { absolute = false } = {}) {
  const entries: Record<string, object[]> = {};
  const files = new Map<string, Buffer>();
  const { host, requests } = await serve(({ url = "", headers }, response) => {
    const body = url === "/stable/index.yaml" ? JSON.stringify({ entries }) : files.get(url);
    if (headers.authorization !== authorization) response.writeHead(401).end();
    else response.writeHead(body ? 200 : 404).end(body);
  });
  async function publish(...[name, version, more]: Parameters<typeof packageChart>) {
    const { bytes } = await packageChart(name, version, more);
    const address = `pkg/${name}-${version}.tgz`;
    files.set(`/stable/${address}`, bytes);
    const urls = [absolute ? `http://${host}/stable/${address}` : address];
    entries[name] = [...(entries[name] ?? []), { version, urls, digest: sha256(bytes) }];
  }
  return { url: `http://${host}/stable`, publish, files, asked: () => requests.map(({ url }) => url) };
}

describe("a chart repository", () => {
  test("is downloaded from once for all workers, and not at all for a pinned, unchanged chart", async () => {
    const { url, publish, asked } = await repository();
    await publish("web", "1.4.0");
    const app = await chartApp({ repo: url, chart: "web", version: "1.4.0" });
    const other = await chartApp(
      { repo: `${url}/`, chart: "web", version: "1.4.0" },
      { prefix: app.pipeline.prefix },
    );
    app.keys.source = undefined;
    const [first] = await Promise.all([app.ship(), other.ship()]);
    const runs = helmRuns();
    expect(await app.ship()).toMatchObject({ revision: first.revision, objects: [{ action: "unchanged" }] });
    expect([runs(), asked()]).toEqual([0, ["/stable/index.yaml", "/stable/pkg/web-1.4.0.tgz"]]);
    await app.ship({}, { kind: "delete" });
  });

  test("gives a range its newest version, and a promotion the one that was deployed", async () => {
    const { url, publish } = await repository();
    await Promise.all([publish("web", "1.4.0"), publish("web", "2.0.0")]);
    const app = await chartApp({ repo: url, chart: "web", version: "^1" });
    const { id } = await app.ship();
    await publish("web", "1.5.0");
    expect((await app.shown()).web.version).toBe("1.5.0");
    expect((await app.shown({}, { promote: id })).web.version).toBe("1.4.0");
    app.options.version = "1.6.0";
    expect(await app.failure()).toContain("has no version 1.6.0. The nearest are: 1.4.0, 1.5.0, 2.0.0.");
  });

  test("gets its credentials, and what they fetched is not shown without them", async () => {
    const { url, publish } = await repository(`Basic ${btoa("bot:s3cret")}`);
    await publish("web", "1.0.0");
    const options = { repo: url, chart: "web", version: "1.0.0" };
    const app = await chartApp(options, {
      config: { repositories: { [url]: { username: "bot", password: "s3cret" } } },
    });
    await app.render();
    await app.pipeline.pipeline.close({ graceMs: 0 });
    expect(await (await chartApp(options, { prefix: app.pipeline.prefix })).failure()).toMatch(
      /401.*"repositories" has credentials/,
    );
  });

  test("lends the password in its URL to an absolute address on its own host", async () => {
    const { url, publish } = await repository(`Basic ${btoa("bot:s3cret")}`, { absolute: true });
    await publish("web", "1.0.0");
    const app = await chartApp({ repo: url.replace("//", "//bot:s3cret@"), chart: "web" });
    expect((await app.shown()).web.version).toBe("1.0.0");
  });

  test("is refused an archive that fails its digest, and nothing of it is kept", async () => {
    const { url, publish, files } = await repository();
    await publish("web", "1.0.0");
    const [[path, bytes] = ["", Buffer.of()]] = files;
    files.set(path, bytes.subarray(1));
    const app = await chartApp({ repo: url, chart: "web" });
    expect(await app.failure()).toMatch(/web-1\.0\.0\.tgz.*digest/);
    files.set(path, bytes);
    await app.render();
  });

  test("may be excused from the index's digests, and no other repository or config is with it", async () => {
    const [lax, strict] = [await repository(), await repository()];
    const { bytes } = await packageChart("web", "1.0.0", { "values.yaml": "repacked: true" });
    for (const { publish, files } of [lax, strict]) {
      await publish("web", "1.0.0");
      files.set("/stable/pkg/web-1.0.0.tgz", bytes);
    }
    const config = { repositories: { [lax.url]: { checkDigests: false } } };
    const app = await chartApp({ repo: lax.url, chart: "web" }, { config });
    expect((await app.shown()).web.values).toBe('{"repacked":true}');
    app.options.repo = strict.url;
    expect(await app.failure()).toContain(`set "checkDigests: false" for ${strict.url}/ under repositories`);

    await app.pipeline.pipeline.close({ graceMs: 0 });
    const checking = await chartApp({ repo: lax.url, chart: "web" }, { prefix: app.pipeline.prefix });
    expect(await checking.failure()).toContain("fails its digest");
  });
});

test("an OCI chart is found by version, range or tag, with + spelled _", async () => {
  const { registry } = sandbox();
  const repo = `oci://${registry}/${uniqueName("charts")}`;
  for (const version of ["1.4.0+b7", "2.0.0"])
    await helm(["push", "--plain-http", (await packageChart("web", version)).path, repo]);
  const app = await chartApp({}, { config: { registries: { [registry]: { insecure: true } } } });
  const chart = `${repo}/web`;
  const using = (helm: object) => Object.assign(app.keys, { installs: [{ helm }] });
  for (const helm of [
    { chart, version: "1.4.0+b7" },
    { chart, version: "1.4.0" },
    { repo, chart: "web", version: "^1" },
    { chart: `${chart}:1.4.0+b7` },
  ]) {
    using(helm);
    expect((await app.shown()).web.version).toBe("1.4.0+b7");
  }
  using({ chart, version: "1.9.0" });
  expect(await app.failure()).toContain("The nearest are: 1.4.0+b7, 2.0.0.");
  using({ chart: `${chart}:latest` });
  expect(await app.failure()).toContain('has no tag "latest"');
  Object.assign(app.keys, { installs: undefined, source: { oci: chart } });
  expect((await app.shown()).web.version).toBe("2.0.0");
});

describe("dependencies", () => {
  test("come at their locked versions, under their aliases, and from file://", async () => {
    const { url, publish } = await repository();
    await Promise.all([publish("db", "1.0.0"), publish("db", "1.1.0"), publish("db", "2.0.0")]);
    const db = (alias: string, version: string) => ({ name: "db", alias, version, repository: url });
    const local = { name: "local", version: "1.0.0", repository: "file://../local" };
    const app = await chartApp({ chart: "web", values: { two: { a: 1 } } });
    const shown = await app.shown({
      "web/Chart.yaml": chartYaml("web", "1.0.0", {
        dependencies: [db("one", "^1"), db("two", "^1"), db("new", "^2"), local],
      }),
      "web/Chart.lock": JSON.stringify({
        dependencies: [db("", "1.0.0"), db("", "1.0.0"), db("", "2.0.0"), local],
      }),
      "local/Chart.yaml": chartYaml("local"),
      "local/templates/a.yaml": showing({ version: ".Chart.Version" }, "local"),
    });
    expect(shown).toMatchObject({
      one: { version: "1.0.0" },
      two: { version: "1.0.0", values: expect.stringContaining('"a":1') },
      new: { version: "2.0.0" },
      local: { version: "1.0.0" },
    });
    expect(Object.keys(shown)).toHaveLength(4);
    const { id } = await app.ship({}, { kind: "deps" });
    expect(await app.pipeline.client.dependencies(id)).toContain("local/templates/a.yaml");
  });

  test("are named when they cannot be fetched", async () => {
    const { url, publish } = await repository();
    await publish("db", "1.0.0");
    const app = await chartApp();
    const needing = (version: string, repository: string) => ({
      "Chart.yaml": chartYaml("web", "1.0.0", { dependencies: [{ name: "db", version, repository }] }),
    });
    expect(await app.failure(needing("3.0.0", url))).toMatch(
      /Chart.yaml depends on db 3.0.0: .* The nearest are: 1.0.0/,
    );
    expect(await app.failure(needing("1.0.0", "@stable"))).toMatch(/depends on db 1.0.0: .*helm repo add/);
    const lock = { "Chart.lock": "dependencies: [{name: db, version: 1.0.0}]" };
    await expect(app.render({ ...needing("^2", url), ...lock })).rejects.toThrow("helm dependency update");
    await expect(app.render(needing("1.0.0", "file://../db"))).rejects.toThrow(
      /depends on db.*outside the source/,
    );
  });
});

describe("Kustomize's helmCharts", () => {
  test("inflates remote and local charts, and keeps what they generate", async () => {
    const { url, publish, asked } = await repository();
    await publish("web", "1.0.0");
    const app = await chartApp();
    app.keys.installs = undefined;
    const helmCharts = [
      { name: "web", repo: url, version: "1.0.0", valuesFile: "web.yaml" },
      { name: "own", releaseName: "own" },
    ];
    await app.ship({
      "kustomization.yaml": JSON.stringify({ namePrefix: "k-", helmCharts }),
      "web.yaml": "a: 1",
      "charts/own/Chart.yaml": chartYaml("own"),
      "charts/own/values.yaml": "{}",
      "charts/own/templates/a.yaml": showing({
        id: "uuidv4",
        has: '.Capabilities.APIVersions.Has "apps/v1/Deployment"',
      }),
    });
    expect(await app.shown()).toMatchObject({ "k-web": { values: '{"a":1}' }, "k-shown": { has: "true" } });
    expect(succeeded(await app.deploy()).objects.map(({ action }) => action)).toEqual([
      "unchanged",
      "unchanged",
    ]);
    expect(asked()).toHaveLength(2);
  });

  test.each([
    [{ helmGlobals: { configHome: "home" }, helmCharts: [{ name: "web" }] }, "configHome"],
    [{ helmGlobals: { chartHome: "../.." }, helmCharts: [{ name: "web" }] }, "outside the source"],
    [{ helmCharts: [{ name: "web", releaseName: "--debug" }] }, "releaseName"],
    [{ helmCharts: [{ name: "web", valuesFile: "../values.yaml" }] }, "outside the source"],
    [{ helmChartInflationGenerator: [{ chartName: "web" }] }, "List it under helmCharts"],
  ])("refuses %j", async (kustomization, message) => {
    const app = await chartApp();
    app.keys.installs = undefined;
    await expect(app.render({ "kustomization.yaml": JSON.stringify(kustomization) })).rejects.toThrow(
      message,
    );
  });
});
