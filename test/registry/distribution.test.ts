import { chmod, readFile } from "node:fs/promises";
import { connect } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import { Agent } from "undici";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import which from "which";
import { Secret } from "../../src/config/secret.ts";
import { PermanentError } from "../../src/model/errors.ts";
import { SecretMask } from "../../src/model/secret-mask.ts";
import { digestOfTag } from "../../src/registry/manifests.ts";
import { listTags } from "../../src/registry/tags.ts";
import { tempDirectory } from "../support/files.ts";
import { login, open } from "./open.ts";
import { account, pushIndex, serve, startDistribution } from "./servers.ts";

const missing = ["docker-registry", "openssl"].find((program) => !which.sync(program, { nothrow: true }));
const tags = ["1.0", "2.0"];
const auth = btoa(`${account.username}:${account.password}`);

describe.skipIf(missing)(
  `CNCF Distribution${missing ? ` (skipped: ${missing} is not installed)` : ""}`,
  () => {
    let registry: Awaited<ReturnType<typeof startDistribution>>;
    let digest: string;
    const secure = (settings = {}, options = {}) =>
      open(registry.host, { insecure: false, ca: registry.ca, ...settings }, options);

    beforeAll(async () => {
      registry = await startDistribution();
      digest = await pushIndex(`https://${registry.host}/v2/shop/api`, tags, {
        dispatcher: new Agent({ connect: { ca: registry.authority } }),
        headers: { authorization: `Basic ${auth}` },
      });
    });
    afterAll(() => registry?.stop());

    test("lists tags with the config's password and authority, and masks the password", async () => {
      const secrets = new SecretMask();
      expect(await listTags(await secure(login, { secrets }))).toEqual(tags);
      expect(secrets.hide(`${account.password} ${auth}`)).toBe("*** ***");
    });

    test("gives the digest of an index, not of one platform", async () => {
      const client = await secure(login);
      expect(await digestOfTag(client, "2.0")).toBe(digest);
      expect(await digestOfTag(client, "3.0")).toBeUndefined();
    });

    test("tells missing credentials from wrong ones, and retries neither", async () => {
      await expect(listTags(await secure())).rejects.toThrow(
        `give credentials under registries.${registry.host}`,
      );
      const wrong = listTags(await secure({ ...login, password: new Secret("wrong") }));
      await expect(wrong).rejects.toThrow(
        /denied access to shop\/api with 401.*the credentials from registries/,
      );
      await expect(wrong).rejects.toBeInstanceOf(PermanentError);
    });

    test("refuses a certificate from an unknown authority", async () => {
      await expect(listTags(await secure({ ...login, ca: undefined }))).rejects.toThrow(
        /not trusted.*\.ca\.$/,
      );
    });

    test.each([
      ["auth", (host) => ({ auths: { [host]: { auth } } })],
      ["a URL as the key", (host) => ({ auths: { [`https://${host}/v1/`]: { auth } } })],
      ["username and password", (host) => ({ auths: { [host]: account } })],
    ])("reads Docker's config.json with %s", async (_, config) => {
      const DOCKER_CONFIG = await tempDirectory({
        "config.json": `\ufeff${JSON.stringify(config(registry.host))}\r\n`,
      });
      expect(await listTags(await secure({}, { env: { DOCKER_CONFIG } }))).toEqual(tags);
    });

    test.each([
      ["nothing else", () => ({})],
      ["XDG_CONFIG_HOME", (home) => ({ XDG_CONFIG_HOME: home })],
      ["HELM_CONFIG_HOME", (home) => ({ HELM_CONFIG_HOME: home, XDG_CONFIG_HOME: join(home, "other") })],
      [
        "HELM_REGISTRY_CONFIG",
        (home) => ({ HELM_REGISTRY_CONFIG: join(home, "logins"), HELM_CONFIG_HOME: home }),
      ],
    ])("reads what helm registry login has stored, with %s", async (_, variables) => {
      const env = variables(await tempDirectory());
      const helm = (...args: string[]) =>
        execa("helm", ["registry", ...args], { env, input: account.password });
      await helm(
        "login",
        registry.host,
        "--ca-file",
        registry.ca,
        "-u",
        account.username,
        "--password-stdin",
      );
      const secrets = new SecretMask();
      expect(await listTags(await secure({}, { env, secrets }))).toEqual(tags);
      expect(secrets.hide(account.password)).toBe("***");
      await helm("logout", registry.host);
      await expect(listTags(await secure({}, { env }))).rejects.toThrow("helm registry login");
    });

    test("takes whichever of Docker's and Helm's logins works, and names both if neither does", async () => {
      const logins = (auth: string) => JSON.stringify({ auths: { [registry.host]: { auth } } });
      const [good, stale, older] = [logins(auth), logins(btoa("bot:stale")), logins(btoa("bot:older"))];
      const list = async (docker: string, helm: string) => {
        const home = await tempDirectory({ "config.json": docker, "registry/config.json": helm });
        return listTags(await secure({}, { env: { DOCKER_CONFIG: home, HELM_CONFIG_HOME: home } }));
      };
      for (const other of [stale, "{", '{"credsStore": "absent"}'])
        expect([await list(good, other), await list(other, good)]).toEqual([tags, tags]);
      await expect(list(stale, older)).rejects.toThrow(/from \S+config.json and \S+registry\/config.json/);
      await expect(list("", "{")).rejects.toThrow("is not a valid Helm config");
    });

    test("asks the host's credential helper before the default store", async () => {
      const reply = JSON.stringify({ Username: account.username, Secret: account.password });
      const directory = await tempDirectory({
        "config.json": JSON.stringify({ credsStore: "absent", credHelpers: { [registry.host]: "test" } }),
        "docker-credential-test": `#!/bin/sh\nread host\necho "$1 $host" > "$DOCKER_CONFIG/asked"\necho '${reply}'\n`,
      });
      await chmod(join(directory, "docker-credential-test"), 0o755);
      const env = { DOCKER_CONFIG: directory, PATH: directory };
      expect(await listTags(await secure({}, { env }))).toEqual(tags);
      expect(await readFile(join(directory, "asked"), "utf8")).toBe(`get ${registry.host}\n`);
      await expect(open("127.0.0.1:1", {}, { env })).rejects.toThrow("docker-credential-absent");
    });

    test("goes through HTTPS_PROXY, except to this machine", async () => {
      const proxy = await serve((_, response) => response.end());
      const tunnels: string[] = [];
      proxy.server.on("connect", ({ url }, socket) => {
        tunnels.push(url);
        socket.write("HTTP/1.1 200 OK\r\n\r\n");
        const upstream = connect(Number(registry.host.split(":")[1]), "127.0.0.1");
        socket.on("error", () => upstream.destroy()).pipe(upstream);
        upstream.on("error", () => socket.destroy()).pipe(socket);
      });
      const env = { HTTPS_PROXY: `http://${proxy.host}` };
      expect(await listTags(await secure(login, { env }))).toEqual(tags);
      expect(tunnels).toEqual([]);
      const client = await open(
        "registry.example.test",
        { insecure: false, ca: registry.ca, ...login },
        { env },
      );
      expect(await listTags(client)).toEqual(tags);
      expect(new Set(tunnels)).toEqual(new Set(["registry.example.test:443"]));
    });
  },
);
