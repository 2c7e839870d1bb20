import { expect, test } from "vitest";
import { liveValue, settings } from "../../pipeline/objects.ts";
import { eventually } from "../../support/index.ts";
import { testPipeline } from "../../support/pipeline.ts";
import { testServer } from "../../support/server.ts";

test("a server restarts its embedded Redis each time that it dies, and a command beside it goes on", async () => {
  const config = { redis: { url: undefined, lockDuration: "1s" } };
  const server = await testServer({ config });
  const { prefix, directory } = server;
  const command = await testPipeline({ prefix, directory, config, queues: "own", stages: [] });
  const shop = await server.app();
  const first = await shop.deploy([settings("a")]);
  const unfinished = await (await command.app()).submit([settings("a")]);

  for (const value of ["b", "c"]) {
    const info = await server.pipeline.backend.store.keyspace.redis.info();
    server.logLines.length = 0;
    process.kill(Number(/process_id:(\d+)/.exec(info)?.[1]), "SIGKILL");
    await eventually(() => expect(server.logLines.join("")).toContain("has been started again"));
    await eventually(async () => expect((await server.call("GET /readyz")).status).toBe(200));
    expect((await shop.deploy([settings(value)])).state).toBe("succeeded");
    expect(await liveValue(shop.namespace)).toBe(value);
  }
  expect((await server.client.get(first.id)).state).toBe("succeeded");
  for (const stage of ["fetch", "render", "resolve", "apply"]) await command.pipeline.startPool(stage);
  expect((await command.until(unfinished.id)).state).toBe("succeeded");
});
