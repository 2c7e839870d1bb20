import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { dirname, join } from "node:path";
import { Agent } from "undici";
import { expect, onTestFinished, test } from "vitest";
import which from "which";
import { Secret } from "../../src/config/secret.ts";
import { digestOfTag } from "../../src/registry/manifests.ts";
import { listTags } from "../../src/registry/tags.ts";
import { login, open } from "./open.ts";
import { account, answer, pushIndex, startDistribution } from "./servers.ts";

const missing = ["docker-registry", "openssl"].find((program) => !which.sync(program, { nothrow: true }));

test.skipIf(missing)(
  `CNCF Distribution takes the tokens of its own challenge${missing ? ` (skipped: ${missing} is not installed)` : ""}`,
  async () => {
    const scopes: string[] = [];
    // Like Docker Hub's, it refuses a wrong password, and gives anyone else a token that may be good for nothing.
    const realm = createServer(({ url = "", headers: { authorization } }, response) => {
      const scope = new URL(url, "https://127.0.0.1").searchParams.get("scope") ?? "";
      scopes.push(scope);
      const [, name = "", actions = ""] = scope.split(":");
      if (authorization && authorization !== `Basic ${btoa(`${account.username}:${account.password}`)}`)
        return answer(response, 401);
      answer(response, 200, { token: registry.sign(name, authorization ? actions.split(",") : []) });
    }).listen(0, "127.0.0.1");
    await once(realm, "listening");
    onTestFinished(() => realm.close().closeAllConnections());
    const registry = await startDistribution(
      `https://127.0.0.1:${(realm.address() as AddressInfo).port}/token`,
    );
    onTestFinished(registry.stop);
    const { host, ca, authority } = registry;
    realm.setSecureContext({ cert: authority, key: await readFile(join(dirname(ca), "key.pem")) });
    const digest = await pushIndex(`https://${host}/v2/shop/api`, ["1.0", "2.0"], {
      dispatcher: new Agent({ connect: { ca: authority } }),
      headers: { authorization: `Bearer ${registry.sign("shop/api", ["pull", "push"])}` },
    });
    const as = (settings = {}) => open(host, { insecure: false, ca, ...settings });

    const client = await as(login);
    expect([await listTags(client), await digestOfTag(client, "2.0")]).toEqual([["1.0", "2.0"], digest]);
    expect(scopes).toEqual(["repository:shop/api:pull"]);
    await expect(listTags(await as())).rejects.toThrow(`give credentials under registries.${host}`);
    await expect(listTags(await as({ ...login, password: new Secret("wrong") }))).rejects.toThrow(
      "the credentials from registries",
    );
  },
);
