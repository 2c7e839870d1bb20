import { symlink } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sha256 } from "../../../src/model/digest.ts";
import { parseRepository } from "../../../src/model/image-reference.ts";
import { chartHere } from "../../../src/model/spec/helm.ts";
import type { Source } from "../../../src/model/spec/source.ts";
import { Registries } from "../../../src/registry/client.ts";
import { TagCache } from "../../../src/registry/tag-cache.ts";
import { tgz } from "../../formats/archive/tar.ts";
import { answer, serve } from "../../registry/servers.ts";
import { chartYaml } from "../../support/charts.ts";
import { gitRepository, tempDirectory } from "../../support/index.ts";
import { stageContext, stageServices } from "../../support/stage.ts";
import { configMap, dir, fetcher, git } from "./fetcher.ts";
import { webHost } from "./hosts.ts";

const secret = { "a.yaml": configMap("secret"), "kustomization.yaml": "resources: [a.yaml]" };
const team = (...sources: string[]) => ({ limits: [{ name: "the team shop", sources }] });
const outside = (address: string) => `${address} is outside the sources of the team shop (`;
const inline = (files: Record<string, unknown>): Source => ({
  kind: "inline",
  path: ".",
  files: Object.fromEntries(
    Object.entries(files).map(([name, value]) => [
      name,
      typeof value === "string" ? value : JSON.stringify(value),
    ]),
  ),
});

/** `own` is the team's host. `other` is not, and the worker has its password. */
async function hosts() {
  const [own, other] = await Promise.all([webHost(), webHost({ login: "bot:s3cret-word" })]);
  const config = { repositories: { [other.origin]: { username: "bot", password: "s3cret-word" } } };
  const fetch = await fetcher({ config });
  /** An app in no team goes first, so that every cache has what the team must not get. */
  async function refused(source: Source, address: string, options = {}) {
    await fetch(source, options);
    other.requests.length = 0;
    await expect(fetch(source, { ...options, ...team(`${own.origin}/*`) })).rejects.toThrow(outside(address));
    expect(other.requests).toEqual([]);
  }
  const redirect = (from: string, to: string) => {
    own.intercept = ({ url = "" }, response) =>
      url.startsWith(from) && response.writeHead(302, { location: to + url.slice(from.length) }).end();
  };
  return { own, other, fetch, refused, redirect };
}

describe("git", () => {
  test("a source, a part, a base and a submodule must be among the team's sources", async () => {
    const [{ own, other, fetch, refused }, bank, shop] = await Promise.all([
      hosts(),
      gitRepository(secret),
      gitRepository({}),
    ]);
    const [url, commit] = [`${other.origin}${bank.directory}/.git`, await bank.git("rev-parse", "HEAD")];
    await refused(git(url, commit), `The source ${url}`);
    const copy = [{ part: "bank", from: "**", to: "", exclude: [], strategy: "overwrite" }];
    await refused({ kind: "compose", parts: { bank: git(url, commit) }, copy, path: "." } as Source, url);
    const based = inline({ "kustomization.yaml": { resources: [`${url}?ref=${commit}`] } });
    await refused(based, `The remote base ${url}`);
    await expect(fetch(based, { limits: [{ name: "Flux", remoteBases: false }] })).rejects.toThrow(
      "and Flux allows none",
    );

    await shop.commit({ ".gitmodules": `[submodule "bank"]\npath = bank\nurl = ${url}\n` });
    await shop.git("update-index", "--add", "--cacheinfo", `160000,${commit},bank`);
    await shop.git("commit", "--message=Add");
    const source = git(own.origin + shop.directory, undefined, "bank");
    await refused(source, `The submodule ${url}`);
    expect((await fetch(source, team(own.origin, url))).files["bank/a.yaml"]).toBe(secret["a.yaml"]);
  });

  test("a redirect is judged too, also where git could follow it alone", async () => {
    const [{ own, fetch, redirect }, open, bank] = await Promise.all([
      hosts(),
      webHost(),
      gitRepository(secret),
    ]);
    const url = open.origin + bank.directory;
    redirect("/moved", url);
    const source = git(`${own.origin}/moved`, await bank.git("rev-parse", "HEAD"));
    await fetch(source);
    open.requests.length = 0;
    await expect(fetch(source, team(own.origin))).rejects.toThrow(outside(url));
    expect(open.requests).toEqual([]);
    expect((await fetch(source, team(own.origin, url))).files).toEqual(secret);
  });

  test("an address is judged as it is written, and not by its mirror", async () => {
    const [{ own, fetch, redirect }, bank] = await Promise.all([hosts(), gitRepository(secret)]);
    const config = { mirrors: { "https://git.example.test/": `${own.origin}/` } };
    const written = `https://git.example.test${bank.directory}`;
    await expect(fetch(git(written), { config, ...team(own.origin) })).rejects.toThrow(outside(written));
    redirect("/moved", bank.directory);
    const moved = "https://git.example.test/moved";
    await expect(fetch(git(moved), { config, ...team(moved) })).rejects.toThrow(
      outside(own.origin + bank.directory),
    );
    expect((await fetch(git(moved), { config, ...team(moved, written) })).files).toEqual(secret);
  });

  test("a path on the worker is judged by where it leads", async () => {
    const [fetch, bank, shop] = await Promise.all([
      fetcher(),
      gitRepository(secret),
      gitRepository({ "a.yaml": configMap("a") }),
    ]);
    const limits = team(shop.url);
    expect((await fetch(git(shop.directory), limits)).files).toEqual({ "a.yaml": configMap("a") });
    await expect(fetch(git(bank.url), limits)).rejects.toThrow(outside(bank.directory));
    await expect(fetch(dir(bank.directory), limits)).rejects.toThrow(
      outside(`The directory ${bank.directory}`),
    );

    const id = await bank.git("rev-parse", "HEAD:a.yaml");
    await shop.git("update-index", "--add", "--cacheinfo", `100644,${id},b.yaml`);
    const borrowing = await shop.git(
      "commit-tree",
      "-m",
      "Borrow",
      await shop.git("write-tree", "--missing-ok"),
    );
    await fetch(git(bank.url));
    await expect(fetch(git(shop.url, borrowing), limits)).rejects.toThrow(`lacks the object ${id}`);

    const link = join(shop.directory, "link");
    await symlink(bank.directory, link);
    await expect(fetch(git(link), limits)).rejects.toThrow(outside(`${bank.directory}/.git`));
    await expect(fetch(dir(link), limits)).rejects.toThrow(outside(bank.directory));
    await shop.commit({
      "inner/HEAD": "ref: refs/heads/main\n",
      "inner/commondir": `${bank.directory}/.git\n`,
    });
    expect((await fetch(git(join(shop.directory, "inner")))).files).toEqual(secret);
    await expect(fetch(git(join(shop.directory, "inner")), limits)).rejects.toThrow(
      "among the files of another repository",
    );

    const config = { apps: { shop: { source: { dir: bank.directory } } } };
    expect((await fetch(dir(bank.directory), { ...limits, config, spec: { app: "shop" } })).files).toEqual(
      secret,
    );
  });
});

describe("HTTP", () => {
  const archive = tgz({ "web/Chart.yaml": chartYaml() });
  const index = (url: string) =>
    JSON.stringify({ apiVersion: "v1", entries: { web: [{ name: "web", version: "1.0.0", urls: [url] }] } });
  const chartFrom = (repo: string) => ({ recipe: { ...chartHere, chart: "web", repo, version: "1.0.0" } });
  const serveChart = (host: Awaited<ReturnType<typeof webHost>>) =>
    Object.assign(host.files, { "/index.yaml": index("web.tgz"), "/web.tgz": archive });

  test("no field of a kustomization downloads from elsewhere", async () => {
    const { own, other, refused, redirect } = await hosts();
    const url = `${other.origin}/a.yaml`;
    other.files["/a.yaml"] = secret["a.yaml"];
    const chart = { "charts/web/Chart.yaml": chartYaml() };
    for (const kustomization of [
      { resources: [url] },
      { patches: [{ path: url }] },
      { configMapGenerator: [{ name: "page", files: [`page=${url}`] }] },
      { secretGenerator: [{ name: "page", envs: [url] }] },
      { openapi: { path: url } },
      { transformers: [JSON.stringify({ apiVersion: "builtin", kind: "PatchTransformer", path: url })] },
      { helmCharts: [{ name: "web", valuesFile: url }] },
    ])
      await refused(inline({ "kustomization.yaml": kustomization, ...chart }), `The file ${url}`);
    redirect("/moved", other.origin);
    await refused(
      inline({ "kustomization.yaml": { resources: [`${own.origin}/moved/a.yaml`] } }),
      `redirects, and ${url}`,
    );
  });

  test("no chart comes from elsewhere: as an install, a dependency or one of helmCharts", async () => {
    const { other, fetch, refused } = await hosts();
    serveChart(other);
    const [repo, named] = [other.origin, `The chart repository ${other.origin}/`];
    await refused(inline({}), named, chartFrom(repo));
    const dependencies = [{ name: "web", version: "1.0.0", repository: repo }];
    await refused(inline({ "Chart.yaml": chartYaml("shop", "1.0.0", { dependencies }) }), named);
    await refused(inline({ "kustomization.yaml": { helmCharts: [{ name: "web", repo }] } }), named);
    expect((await fetch(inline({}), { ...chartFrom(repo), ...team(repo) })).install.chart).toMatch(
      /^1\.0\.0@/,
    );
  });

  test("nor does the team's own repository lead there, by its index or by a redirect", async () => {
    const { own, other, refused, redirect } = await hosts();
    serveChart(other);
    own.files["/listed/index.yaml"] = index(`${other.origin}/web.tgz`);
    await refused(inline({}), `${other.origin}/web.tgz`, chartFrom(`${own.origin}/listed`));
    own.files["/index.yaml"] = index("moved/web.tgz");
    redirect("/moved", other.origin);
    await refused(inline({}), `${other.origin}/web.tgz`, chartFrom(own.origin));
    await refused(inline({}), `${other.origin}/index.yaml`, chartFrom(`${own.origin}/moved`));
  });
});

describe("registries", () => {
  const layer = tgz({ "a.yaml": secret["a.yaml"] });
  const manifest = JSON.stringify({ layers: [{ mediaType: "tar+gzip", digest: `sha256:${sha256(layer)}` }] });
  const digest = `sha256:${sha256(manifest)}`;
  const login = { insecure: true, username: "bot", password: "s3cret-word" };

  /** Every repository has one artifact, and only `public/` needs no login. Some of `shop/` refer to others. */
  async function registry() {
    const elsewhere = await serve(({ url = "" }, response) =>
      url.startsWith("/token") ? answer(response, 200, { token: "granted" }) : response.end(layer),
    );
    const { host, requests } = await serve(({ url = "", headers }, response) => {
      const realms: Record<string, string> = { token: elsewhere.host, own: headers.host ?? "" };
      const realm = realms[url.split("/")[3] ?? ""];
      if (url.startsWith("/token")) return answer(response, 200, { token: "granted" });
      if (!headers.authorization && !url.startsWith("/v2/public/"))
        return answer(
          response,
          401,
          {},
          { "www-authenticate": realm ? `Bearer realm="http://${realm}/token"` : "Basic" },
        );
      if (url.includes("/shop/moved/"))
        return answer(response, 307, {}, { location: url.replace("shop/moved", "bank/web") });
      if (url.includes("/shop/stored/blobs/"))
        return answer(response, 307, {}, { location: `http://${elsewhere.host}/layer` });
      if (url.includes("/tags/list")) return answer(response, 200, { tags: ["1.0.0"] });
      return response
        .writeHead(200, { "docker-content-digest": digest })
        .end(url.includes("/blobs/") ? layer : manifest);
    });
    return { host, requests, elsewhere };
  }

  test("an artifact, its redirects and its token service must be among the team's sources", async () => {
    const { host, requests, elsewhere } = await registry();
    const fetch = await fetcher({ config: { registries: { [host]: login } } });
    const oci = (path: string): Source => ({
      kind: "oci",
      url: `oci://${host}/${path}@${digest}`,
      path: ".",
    });
    const own = `oci://${host}/shop/*`;
    for (const [path, address, allowing] of [
      ["bank/web", `oci://${host}/bank/web`, `oci://${host}/bank/*`],
      ["shop/moved", `http://${host}/v2/bank/web/manifests/${digest}`, `oci://${host}/bank/*`],
      ["shop/stored", `http://${elsewhere.host}/layer`, `http://${elsewhere.host}`],
      ["shop/token", `http://${elsewhere.host}/token`, `http://${elsewhere.host}`],
    ] as const) {
      await fetch(oci(path));
      expect((await fetch(oci(path), team(own, allowing))).files["a.yaml"]).toBe(secret["a.yaml"]);
      for (const seen of [requests, elsewhere.requests]) seen.length = 0;
      await expect(fetch(oci(path), team(own))).rejects.toThrow(outside(address));
      expect([...requests.filter(({ url }) => url?.includes("bank")), ...elsewhere.requests]).toEqual([]);
    }
    expect((await fetch(oci("shop/own"), team(own))).revision).toBe(digest);
    const recipe = { ...chartHere, chart: `oci://${host}/bank/web` };
    await expect(fetch(inline({}), { recipe, ...team(own) })).rejects.toThrow(outside(recipe.chart));
  });

  test.each(["config", "Docker"])(
    "an image outside them is looked up without the credentials of %s, or their answers",
    async (holder) => {
      const [{ host, requests, elsewhere }, services] = await Promise.all([registry(), stageServices()]);
      const auths = holder === "Docker" ? { [host]: login } : {};
      const home = await tempDirectory({ "config.json": JSON.stringify({ auths }) });
      const registries = new Registries({ env: { DOCKER_CONFIG: home, HELM_CONFIG_HOME: home } });
      const config = { registries: { [host]: holder === "config" ? login : { insecure: true } } };
      const digestOf = (path: string, options = {}) =>
        new TagCache(services, registries, stageContext({ config, ...options })).digest(
          parseRepository(`${host}/${path}`) as never,
          "1.0.0",
        );
      const limits = team(`oci://${host}/shop/*`);
      expect([
        await digestOf("bank/web"),
        await digestOf("shop/moved"),
        await digestOf("shop/web", limits),
      ]).toEqual([digest, digest, digest]);
      await expect(digestOf("shop/moved", limits)).rejects.toThrow("/v2/bank/web/");
      requests.length = 0;
      await expect(digestOf("bank/web", limits)).rejects.toThrow(
        outside(`No credentials were sent, since oci://${host}/bank/web`),
      );
      expect(await digestOf("public/web", limits)).toBe(digest);
      await expect(digestOf("bank/token", limits)).rejects.toThrow(outside(`${elsewhere.host}/token`));
      expect(requests.map(({ headers }) => headers.authorization)).toEqual([undefined, undefined, undefined]);
      expect(elsewhere.requests).toEqual([]);
    },
  );
});
