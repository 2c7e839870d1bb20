import { expect, test } from "vitest";
import { PermanentError, TransientError } from "../../../src/model/errors.ts";
import { tempDirectory } from "../../support/files.ts";
import { buildPacked, configMap, dir, fetcher } from "./fetcher.ts";
import { webHost } from "./hosts.ts";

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
