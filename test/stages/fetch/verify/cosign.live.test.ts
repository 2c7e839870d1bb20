import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { sha256 } from "../../../../src/model/digest.ts";
import { TransientError } from "../../../../src/model/errors.ts";
import { tgz } from "../../../formats/archive/tar.ts";
import { pushLayers } from "../../../registry/push.ts";
import { serve } from "../../../registry/servers.ts";
import { chartYaml } from "../../../support/charts.ts";
import { sandbox, uniqueName } from "../../../support/index.ts";
import { configMap, fetcher } from "../fetcher.ts";
import { cosignSigner, fetchApp, lacks } from "./signers.ts";

const push = async (repository: string, tag: string, name: string) =>
  (await pushLayers(repository, tag, [{ content: tgz({ "a.yaml": configMap(name) }) }])).digest;

describe.skipIf(lacks("cosign"))("with cosign (needs cosign)", () => {
  async function setUp() {
    const [fetch, signer] = await Promise.all([fetcher(), cosignSigner()]);
    const { registry } = sandbox();
    const config = { registries: { [registry]: { insecure: true } } };
    return { fetch, signer, config, name: `${registry}/${uniqueName("signed")}` };
  }

  test.each([
    ["bundle", ""],
    ["tag", ".sig"],
  ] as const)("only the digest that a listed key has signed is fetched, by a %s", async (format, suffix) => {
    const { fetch, signer, config, name } = await setUp();
    const verified = (cosignKey: string, options = {}) =>
      fetchApp(fetch, { source: { oci: `oci://${name}:1`, verify: { cosignKey } } }, { config, ...options });
    const digest = await push(name, "1", "good");
    await fetchApp(fetch, { source: { oci: `oci://${name}:1` } }, { config });
    await expect(verified(signer.key)).rejects.toThrow(
      `${name}@${digest} fails verification: it is not signed.`,
    );

    await signer.sign(`${name}@${digest}`, format);
    const stranger = (await cosignSigner()).key;
    expect((await verified(`\uFEFF${stranger}${signer.key}`.replaceAll("\n", "\r\n"))).revision).toBe(digest);
    await expect(verified(stranger)).rejects.toThrow("no key of verify has signed it");

    const moved = await push(name, "1", "bad");
    const [from = "", to = ""] = [digest, moved].map((one) => one.replace(":", "-") + suffix);
    await execa("crane", ["tag", `${name}:${from}`, to]);
    await expect(verified(signer.key)).rejects.toThrow(`${moved} fails verification`);
    expect((await verified(signer.key, { deploy: { revisions: { shop: digest } } })).revision).toBe(digest);
  });

  test("a chart is verified through its mirror, with the mirror's password, and cosign asks nothing else", async () => {
    const { fetch, signer, name } = await setUp();
    const chart = {
      content: tgz({ "web/Chart.yaml": chartYaml() }),
      mediaType: "application/vnd.cncf.helm.chart.content.v1.tar+gzip",
    };
    const { digest } = await pushLayers(
      `${name}/web`,
      "1.0.0",
      [chart],
      "application/vnd.cncf.helm.config.v1+json",
    );
    const elsewhere = await serve((_, response) => response.end());
    let signature: number | object | undefined;
    const mirror = await serve(async ({ url = "", method, headers }, response) => {
      if (!headers.authorization) return response.writeHead(401, { "www-authenticate": "Basic" }).end();
      if (signature && url.endsWith(".sig"))
        return typeof signature === "number"
          ? response.writeHead(signature).end()
          : response.end(JSON.stringify(signature));
      const reply = await globalThis.fetch(`http://${sandbox().registry}${url}`, {
        method,
        headers: { accept: headers.accept ?? "*/*" },
      });
      const type = { "content-type": reply.headers.get("content-type") ?? "" };
      return response.writeHead(reply.status, type).end(Buffer.from(await reply.arrayBuffer()));
    });
    const config = {
      mirrors: { "oci://charts.example.test/": `http://${mirror.host}/${name.split("/")[1]}/` },
      registries: { [mirror.host]: { username: "bot", password: "s3cret-word" } },
    };
    const helm = { repo: "oci://charts.example.test", chart: "web", verify: { cosignKey: signer.key } };
    const verified = () => fetchApp(fetch, { installs: [{ helm }] }, { config });
    await expect(verified()).rejects.toThrow("it is not signed");
    await signer.sign(`${name}/web@${digest}`, "tag");
    expect((await verified()).revision).toBe(digest);

    signature = 503;
    await expect(verified()).rejects.toThrow(TransientError);
    const layer = { mediaType: "text/plain", digest: `sha256:${sha256("absent")}`, size: 6 };
    signature = {
      schemaVersion: 2,
      config: layer,
      layers: [{ ...layer, URLs: [`http://${elsewhere.host}/`] }],
    };
    await expect(verified()).rejects.toThrow("lead out of the registry");
    expect(elsewhere.requests).toEqual([]);
  });
});
