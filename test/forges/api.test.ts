import { expect, test } from "vitest";
import { parseConfig } from "../../src/config/load.ts";
import { addressOf } from "../../src/forges/address.ts";
import { Transport, UnansweredError } from "../../src/forges/api/transport.ts";
import { parseGitUrl } from "../../src/formats/git-url.ts";
import { PermanentError, TransientError } from "../../src/model/errors.ts";
import { notedPauses, testForge } from "./rig.ts";
import { Answer, standIn } from "./stand-in.ts";

const pulls = "GET /api/v3/repos/acme/shop/pulls";

async function answering(answer: object, transport?: Transport) {
  const [api, pauses] = [await standIn({ [pulls]: answer }), notedPauses()];
  const forge = testForge(
    `${api.url}/acme/shop`,
    { password: "a-secret-token", forge: "github" },
    pauses,
    transport,
  );
  return { ...api, pauses: pauses.asked, list: () => forge.openPullRequests() };
}

test.each([
  ["https://github.com/acme/shop.git", "github", undefined, "https://api.github.com acme shop"],
  ["git@github.com:acme/shop.git", "github", undefined, "https://api.github.com acme shop"],
  ["ssh://git@ssh.github.com:443/acme/shop", "github", undefined, "https://api.github.com acme shop"],
  ["https://acme.ghe.com/acme/shop/", "github", undefined, "https://api.acme.ghe.com acme shop"],
  ["https://bot:pw@git.test:8443/acme/shop", "github", undefined, "https://git.test:8443/api/v3 acme shop"],
  ["http://git.test/gitea/acme/shop.git", "gitea", undefined, "http://git.test/gitea/api/v1 acme shop"],
  ["ssh://git@git.test:2222/acme/shop.git", "forgejo", undefined, "https://git.test/api/v1 acme shop"],
  ["https://git.test/a/b/shop.git", "gitlab", undefined, "https://git.test/api/v4 a/b shop"],
  [
    "https://git.test/lab/a/shop.git",
    "gitlab",
    "https://git.test/lab/api/v4",
    "https://git.test/lab/api/v4 a shop",
  ],
  [
    "git@git.test:lab/a/shop.git",
    "gitlab",
    "https://git.test/lab/api/v4",
    "https://git.test/lab/api/v4 lab/a shop",
  ],
])("finds the API of %s at %s", (url, kind, api, expected) => {
  expect(Object.values(addressOf(parseGitUrl(url), { kind, api })).join(" ")).toBe(expected);
});

test.each([
  [{ forge: "github" }, "needs a token"],
  [{ password: "p", forge: "bitbucket" }, "must be one of: github, gitlab, gitea, forgejo"],
  [{ forge: { kind: "gitlab", app: { id: 1, privateKey: "k" } } }, "is only for GitHub"],
  [{ forge: { kind: "github", token: "t", app: { id: 1, privateKey: "k" } } }, "not both"],
  [{ forge: { kind: "github", token: "t", api: "git.test" } }, "http:// or https://"],
  [{ forge: { kind: "github", tokn: "t" } }, '"token"'],
])("refuses the entry %j", (entry, message) => {
  expect(() => parseConfig({ repositories: { "https://git.test/": entry } }, "/")).toThrow(message);
});

test.each([
  [new Answer(200), TransientError, "is not JSON"],
  [new Answer(204), TransientError, "is not JSON"],
  [new Answer(200, "<html>Sign in</html>"), TransientError, "is not JSON"],
  [new Answer(200, "null"), TransientError, "is wrong at its top"],
  [new Answer(200, {}), TransientError, "is wrong at its top"],
  [new Answer(200, [{ number: 1 }]), TransientError, "is wrong at 0.state"],
  [new Answer(200, [], { link: '<?cursor=a>; rel="next"' }), TransientError, "not to its next page"],
  [new Answer(502), TransientError, "502 (Bad Gateway)"],
  [new Answer(404), PermanentError, "Check the credentials"],
  [new Answer(401, { message: "No such token: a-secret-token" }), PermanentError, "(No such token: ***)"],
])("takes no fault for an empty list: %j", async (answer, kind, message) => {
  const failure = (await answering(answer)).list();
  await expect(failure).rejects.toThrow(message);
  await expect(failure).rejects.toBeInstanceOf(kind);
});

test("gives no part of a list whose later page fails, or that never ends", async () => {
  const next = (page: string) => new Answer(200, [], { "x-next-page": `${Number(page) + 1}` });
  await expect(
    (await answering(({ query }) => (query.page === "1" ? next("1") : new Answer(500)))).list(),
  ).rejects.toThrow("500");
  await expect((await answering(({ query }) => next(query.page))).list()).rejects.toThrow(
    "limit of 100 pages",
  );
});

test("follows a renamed repository, but no redirect or link to another origin", async () => {
  const other = await standIn({});
  const renamed = await answering(new Answer(301, "", { location: "/api/v3/repositories/1/pulls" }));
  renamed.routes["GET /api/v3/repositories/1/pulls"] = [];
  expect(await renamed.list()).toEqual([]);
  expect(renamed.calls[1]?.headers.authorization).toBe("Bearer a-secret-token");

  await expect((await answering(new Answer(307, "", { location: other.url }))).list()).rejects.toThrow(
    "gets no credentials",
  );
  const link = `<${other.url}/pulls?page=2>; rel="next"`;
  const linked = await answering(({ query }) => new Answer(200, [], query.page === "1" ? { link } : {}));
  await linked.list();
  expect(linked.calls.map(({ query }) => query.page)).toEqual(["1", "2"]);
  expect(other.calls).toEqual([]);
});

const date = "Tue, 01 Jan 2030 00:00:00 GMT";
const reset = `${Date.parse(date) / 1000 + 90}`;

test.each([
  [new Answer(403, "", { date, "x-ratelimit-remaining": "0", "x-ratelimit-reset": reset }), 90_000],
  [new Answer(403, "", { "retry-after": "7", "x-ratelimit-remaining": "5" }), 7000],
  [new Answer(403, { message: "You have exceeded a secondary rate limit." }), 60_000],
  [new Answer(429, "", { date, "ratelimit-remaining": "0", "ratelimit-reset": reset }), 90_000],
  [new Answer(429, "", { date, "retry-after": "Tue, 01 Jan 2030 00:00:30 GMT" }), 30_000],
  [new Answer(429, "", { "retry-after": "999999" }), 3_600_000],
])("pauses at a rate limit, by the forge's clock: %j", async (answer, retryAfterMs) => {
  const { list, pauses } = await answering(answer);
  await expect(list()).rejects.toMatchObject({ name: "TransientError", retryAfterMs });
  expect(pauses).toEqual([retryAfterMs]);
});

test("pauses after the last call that the limit allows, and after silence", async () => {
  const spent = await answering(
    new Answer(200, [], { date, "x-ratelimit-remaining": "0", "x-ratelimit-reset": reset }),
  );
  expect([await spent.list(), spent.pauses]).toEqual([[], [90_000]]);
  const silent = await answering(() => new Promise(() => {}), new Transport(50));
  await expect(silent.list()).rejects.toBeInstanceOf(UnansweredError);
  expect(silent.pauses).toHaveLength(1);
});
