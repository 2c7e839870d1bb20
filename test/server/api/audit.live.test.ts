import { expect, test } from "vitest";
import { HttpClient } from "../../../src/client/index.ts";
import { eventually } from "../../support/index.ts";
import { testPipeline } from "../../support/pipeline.ts";
import { testServer } from "../../support/server.ts";
import { shopServer } from "../rig.ts";

test("it records what it denies to a known caller, and shows each only their own lanes", async () => {
  const { call, post, accepted } = await shopServer();
  const own = await accepted("ci");
  const other = await accepted("admin", { app: "bank" });
  await accepted("admin", { target: "production" });
  const freeze = { apps: ["shop", "bank"], target: "*", until: "2999-01-01T00:00:00Z", reason: "A launch." };
  await call("POST /api/v1/freezes", { as: "admin", body: freeze });
  const statuses = [
    await post("ci", { app: "bank" }),
    await post("ci", { override: "Please." }),
    await call(`POST /api/v1/deploys/${other}/cancel`, { as: "viewer" }),
    await call("GET /api/v1/audit?app=bank", { as: "ci" }),
    await call("GET /api/v1/audit?app=bank", { as: "ci" }),
    await call("GET /api/v1/audit?since=yesterday", { as: "ci" }),
    await post("nobody", {}),
  ].map(({ status }) => status);
  expect(statuses).toEqual([403, 403, 403, 403, 403, 400, 401]);

  const read = async (as, query = "") => (await call(`GET /api/v1/audit?${query}`, { as })).json;
  expect((await read("viewer", "app=bank")).events).toMatchObject([
    { by: "ci", outcome: "denied", route: "GET /api/v1/audit" },
    { by: "viewer", outcome: "denied", deploy: other, target: "staging" },
    {
      by: "ci",
      outcome: "denied",
      route: "POST /api/v1/deploys",
      reason: expect.stringContaining("no rights"),
    },
    { action: "freeze" },
    { deploy: other },
  ]);
  const page = await read("ci", "limit=2");
  expect(page.events).toMatchObject([
    { outcome: "denied", app: "shop" },
    { action: "freeze", apps: ["shop"] },
  ]);
  expect(await read("ci", `before=${page.next}`)).toEqual({
    events: [expect.objectContaining({ deploy: own })],
  });
});

test("entries wait for a server, two servers log each once, and the client reads past one page", async () => {
  const { pipeline, prefix } = await testPipeline({ stages: [] });
  const record = () => pipeline.backend.audit.record({ by: "ci", action: "deploy", outcome: "accepted" });
  await Promise.all(Array.from({ length: 700 }, record));
  const servers = await Promise.all([1, 2].map(() => testServer({ prefix, stages: [], tokens: [] })));
  await record();
  const logged = () =>
    servers.flatMap(({ logLines }) => logLines.flatMap((line) => JSON.parse(line).audit?.id ?? []));
  await eventually(() => expect(logged().length).toBeGreaterThan(700));
  const events = await new HttpClient({ url: servers[0].server.url }).audit();
  for (const { server } of servers) await server.close();
  expect(logged().sort()).toEqual(events.map(({ id }) => id).sort());
});
