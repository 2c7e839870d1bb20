import { text } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { sha256 } from "../../src/model/digest.ts";
import { PermanentError, TransientError } from "../../src/model/errors.ts";
import { SecretMask } from "../../src/model/secret-mask.ts";
import { parseChallenges } from "../../src/registry/authentication.ts";
import { digestOfTag } from "../../src/registry/manifests.ts";
import { listTags, mostTags } from "../../src/registry/tags.ts";
import { Transport } from "../../src/registry/transport.ts";
import { tempDirectory } from "../support/files.ts";
import { login, open } from "./open.ts";
import { account, answer, serve } from "./servers.ts";

const query = ({ url }) => new URL(url, "http://127.0.0.1").searchParams;

/** A registry with three pages of tags, for whoever brings the token that `accepted` gives. */
function tokenRegistry(realm: string, accepted = () => "the-token") {
  return serve((request, response) => {
    if (request.headers.authorization !== `Bearer ${accepted()}`) {
      const challenge = `Bearer realm="http://${realm}/token",service="reg",scope="repository:shop/api:pull,push"`;
      return answer(response, 401, {}, { "www-authenticate": challenge });
    }
    const page = Number(query(request).get("page") ?? 0);
    const link = [
      '</v2/shop/api/tags/list?page=1>; rel="next"',
      "<?page=0>; rel=prev, <list?page=2>; rel=next",
    ][page];
    answer(response, 200, { tags: [["1.0.0"], [], ["2.0.0"]][page] }, link ? { link } : {});
  });
}

describe("tokens", () => {
  test("reads every page behind relative links, with one access_token for the whole scope", async () => {
    const realm = await serve((_, response) => answer(response, 200, { access_token: "the-token" }));
    const secrets = new SecretMask();
    const client = await open((await tokenRegistry(realm.host)).host, login, { secrets });
    expect(await listTags(client)).toEqual(["1.0.0", "2.0.0"]);
    expect(
      realm.requests.map((request) => [Object.fromEntries(query(request)), request.headers.authorization]),
    ).toEqual([
      [
        { service: "reg", scope: "repository:shop/api:pull,push" },
        `Basic ${btoa(`bot:${account.password}`)}`,
      ],
    ]);
    expect(secrets.hide("the-token")).toBe("***");
  });

  test("gets a new token when the registry no longer takes the old one", async () => {
    let token = "first-token";
    const realm = await serve((_, response) => answer(response, 200, { token, expires_in: 3600 }));
    const client = await open((await tokenRegistry(realm.host, () => token)).host);
    await listTags(client);
    token = "second-token";
    expect(await listTags(client)).toEqual(["1.0.0", "2.0.0"]);
    expect(realm.requests).toHaveLength(2);
  });

  test("exchanges Docker's identity token", async () => {
    const realm = await serve(async (request, response) => {
      const valid = new URLSearchParams(await text(request)).get("refresh_token") === "refresh-me";
      answer(response, valid ? 200 : 401, { access_token: "the-token" });
    });
    const { host } = await tokenRegistry(realm.host);
    const config = JSON.stringify({ auths: { [host]: { identitytoken: "refresh-me" } } });
    const env = { DOCKER_CONFIG: await tempDirectory({ "config.json": config }) };
    expect(await listTags(await open(host, {}, { env }))).toEqual(["1.0.0", "2.0.0"]);
  });

  test("tries Helm's login when the token service refuses Docker's", async () => {
    const realm = await serve(({ headers }, response) =>
      answer(response, headers.authorization === `Basic ${btoa("bot:new")}` ? 200 : 401, {
        token: "the-token",
      }),
    );
    const { host } = await tokenRegistry(realm.host);
    const logins = (password: string) => JSON.stringify({ auths: { [host]: { username: "bot", password } } });
    const home = await tempDirectory({ "config.json": logins("old"), "registry/config.json": logins("new") });
    const env = { DOCKER_CONFIG: home, HELM_CONFIG_HOME: home };
    expect(await listTags(await open(host, {}, { env }))).toEqual(["1.0.0", "2.0.0"]);
  });

  test.each([
    [401, {}, "denied access to shop/api with 401"],
    [200, { token: "for-another-scope" }, "denied access to shop/api with 401"],
    [200, {}, "gave no token"],
  ])("fails for good when the token service answers %i %j", async (status, body, message) => {
    const realm = await serve((_, response) => answer(response, status, body));
    const listing = listTags(await open((await tokenRegistry(realm.host)).host, login));
    await expect(listing).rejects.toMatchObject({
      name: "PermanentError",
      message: expect.stringContaining(message),
    });
  });

  test("reads several challenges in one header", () => {
    const challenges = parseChallenges(
      'Basic realm="a, \\"b\\"", Bearer realm=https://x.test/t, Service="s"',
    );
    expect([...challenges].map(([scheme, parameters]) => [scheme, Object.fromEntries(parameters)])).toEqual([
      ["basic", { realm: 'a, "b"' }],
      ["bearer", { realm: "https://x.test/t", service: "s" }],
    ]);
  });
});

describe("other hosts", () => {
  const basicRegistry = (then) =>
    serve((request, response) =>
      request.headers.authorization
        ? then(request, response)
        : answer(response, 401, {}, { "www-authenticate": "Basic" }),
    );

  test("credentials follow a redirect within the registry, but neither a redirect nor a link to another host", async () => {
    const other = await serve(({ url }, response) =>
      answer(response, 200, { tags: [url?.slice(1)] }, url === "/one" ? { link: "</two>; rel=next" } : {}),
    );
    const { host } = await basicRegistry(({ url }, response) =>
      answer(response, 307, {}, { location: url === "/moved" ? `http://${other.host}/one` : "/moved" }),
    );
    expect(await listTags(await open(host, login))).toEqual(["one", "two"]);
    expect(other.requests.map(({ headers }) => headers.authorization)).toEqual([undefined, undefined]);
  });

  async function redirectingTo(tokenStatus: number) {
    const realm = await serve((_, response) => answer(response, tokenStatus, { token: "the-token" }));
    const other = await tokenRegistry(realm.host);
    const first = await basicRegistry(({ url }, response) =>
      answer(response, 307, {}, { location: `http://${other.host}${url}` }),
    );
    const sentTo = ({ requests }) => new Set(requests.map(({ headers }) => headers.authorization));
    return { realm, other, first, sentTo };
  }

  test("a registry that another redirects to gets a token of its own, once, and no credentials", async () => {
    const { realm, other, first, sentTo } = await redirectingTo(200);
    const client = await open(first.host, login);
    for (let round = 0; round < 2; round++) expect(await listTags(client)).toEqual(["1.0.0", "2.0.0"]);
    expect(realm.requests.map(({ headers }) => headers.authorization)).toEqual([undefined]);
    expect(sentTo(other)).toEqual(new Set([undefined, "Bearer the-token"]));
    expect(sentTo(first)).toEqual(new Set([undefined, `Basic ${btoa(`bot:${account.password}`)}`]));
  });

  test("one that wants credentials too is named, and gets none", async () => {
    const { realm, other, first, sentTo } = await redirectingTo(401);
    await expect(listTags(await open(first.host, login))).rejects.toThrow(
      `${first.host} refers to ${other.host}, which denied access`,
    );
    expect([sentTo(realm), sentTo(other)]).toEqual([new Set([undefined]), new Set([undefined])]);
  });

  test("plain HTTP needs insecure, on loopback and for an address that the registry gives too", async () => {
    const { host, requests } = await serve((_, response) => answer(response, 200, { tags: [] }));
    await expect(listTags(await open(host, { insecure: false }))).rejects.toThrow(
      `set registries.${host}.insecure`,
    );
    const route = { host, insecure: false, ca: undefined, signal: new AbortController().signal };
    const sending = new Transport({}, 1000).send(new URL(`http://${host}/token`), { maxBytes: 100 }, route);
    await expect(sending).rejects.toThrow("which is not HTTPS");
    expect(requests).toEqual([]);
  });
});

describe("faults", () => {
  const listFrom = async (listener, options = {}) =>
    listTags(await open((await serve(listener)).host, {}, options));

  test.each([
    [429, { "retry-after": "2" }, 2000, true],
    [429, {}, undefined, true],
    [
      503,
      { "retry-after": "Mon, 01 Jan 2001 00:00:05 GMT", date: "Mon, 01 Jan 2001 00:00:00 GMT" },
      5000,
      true,
    ],
    [500, {}, undefined, false],
  ])("%i %j on a later page gives no list, and may pass", async (status, headers, retryAfterMs, pauses) => {
    const error = await listFrom((request, response) =>
      query(request).has("page")
        ? answer(response, status, {}, headers)
        : answer(response, 200, { tags: ["1.4.0"] }, { link: "<?page=2>; rel=next" }),
    ).catch((error) => error);
    expect(error).toBeInstanceOf(TransientError);
    expect(error).toMatchObject({
      retryAfterMs,
      pause: pauses ? expect.stringMatching(/^registry\/127/) : undefined,
    });
  });

  test("a silent host is paused, and one that refuses connections is retried", async () => {
    await expect(listFrom(() => {}, { timeoutMs: 50 })).rejects.toMatchObject({ pause: expect.any(String) });
    const { host, stop } = await serve(() => {});
    stop();
    await expect(listTags(await open(host))).rejects.toBeInstanceOf(TransientError);
  });

  test("tells a missing repository from an empty one and from a page that is no list", async () => {
    expect(await listFrom((_, response) => answer(response, 404))).toBeUndefined();
    expect(await listFrom((_, response) => answer(response, 200, { name: "shop/api", tags: null }))).toEqual(
      [],
    );
    await expect(listFrom((_, response) => response.end("<html>"))).rejects.toThrow(
      "other than a list of tags",
    );
  });

  test("refuses pages and redirects that go in a circle", async () => {
    const pages = listFrom((_, response) =>
      answer(response, 200, { tags: ["1"] }, { link: "<?a>; rel=next" }),
    );
    await expect(pages).rejects.toThrow("do not end");
    await expect(listFrom((_, response) => answer(response, 302, {}, { location: "/" }))).rejects.toThrow(
      "redirected more",
    );
  });

  test("refuses more tags, or a longer reply, than its limit", async () => {
    const tags = Array.from({ length: mostTags + 1 }, (_, index) => String(index));
    await expect(listFrom((_, response) => answer(response, 200, { tags }))).rejects.toThrow(
      "limit of 250000 tags",
    );
    const client = await open((await serve((_, response) => response.end("x".repeat(11)))).host);
    await expect(client.request("tags/list", { maxBytes: 10 })).rejects.toBeInstanceOf(PermanentError);
  });

  test("computes a digest that the registry does not announce", async () => {
    const client = await open((await serve((_, response) => response.end("{}"))).host);
    expect(await digestOfTag(client, "1")).toBe(`sha256:${sha256("{}")}`);
  });

  test("names a Docker config that is not JSON, without quoting it", async () => {
    const DOCKER_CONFIG = await tempDirectory({ "config.json": '{"auths": hunter2' });
    const opening = open("127.0.0.1:1", {}, { env: { DOCKER_CONFIG } });
    await expect(opening).rejects.toThrow(
      `${DOCKER_CONFIG}/config.json is not a valid Docker config. Mend it, or log in again.`,
    );
  });
});
