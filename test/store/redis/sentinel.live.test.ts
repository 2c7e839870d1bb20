import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { type SentinelSetup, startSentinelGroup } from "../../../bench/sentinel.ts";
import { NotFoundError, TransientError } from "../../../src/model/errors.ts";
import { Programs } from "../../../src/programs/programs.ts";
import { freePort } from "../../../src/sandbox/ports.ts";
import { liveValue, settings } from "../../pipeline/objects.ts";
import { loopbackCertificate } from "../../support/certificate.ts";
import { eventually } from "../../support/index.ts";
import { testPipeline } from "../../support/pipeline.ts";
import { testServer } from "../../support/server.ts";

async function sentinelGroup(setup: Partial<SentinelSetup> = {}) {
  const group = await startSentinelGroup({ program: await new Programs().locate("redis-server"), ...setup });
  onTestFinished(() => group.close());
  return { group, redis: { url: undefined, ...group.config, lockDuration: "2s" } };
}

test.each(["kill", "freeze"] as const)("deploys go on through a failover after a %s", async (strike) => {
  const { group, redis } = await sentinelGroup({ password: "tulip-4471" });
  const { app, call, client, until, prefix } = await testServer({ stages: [], config: { redis } });
  await testPipeline({ prefix, config: { redis } });
  const apps = await Promise.all([app(), app(), app()]);

  const accepted: string[] = [];
  let isLoaded = true;
  const load = Promise.all(
    apps.map(async (one) => {
      for (let value = 0; isLoaded; value++) {
        await one.submit([settings(`${value}`)]).then(
          ({ id }) => accepted.push(id),
          (error) => expect(error).toBeInstanceOf(TransientError),
        );
        await sleep(100);
      }
    }),
  );
  await eventually(async () => expect(await client.list({ state: "succeeded" })).not.toEqual([]));
  const { primary } = await group.roles();
  await primary[strike]();
  await group.whenReplaced(primary);
  const beforeFailover = new Set(accepted);
  await eventually(() => expect(accepted.length).toBeGreaterThan(beforeFailover.size + apps.length));
  isLoaded = false;
  await load;

  const last = await Promise.all(apps.map((one) => one.deploy([settings("last")])));
  expect(last.map(({ state }) => state)).toEqual(["succeeded", "succeeded", "succeeded"]);
  for (const id of accepted) {
    // Replication is asynchronous, so the old primary may have taken its last requests with it.
    const deploy = await until(id).catch((error) => {
      if (!(error instanceof NotFoundError && beforeFailover.has(id))) throw error;
    });
    if (deploy) expect(["succeeded", "superseded"], deploy.error?.message).toContain(deploy.state);
  }
  for (const { namespace } of apps) expect(await liveValue(namespace)).toBe("last");
  expect((await client.pools()).map(({ workers }) => workers)).toEqual([1, 1, 1, 1]);
  expect((await call("GET /readyz")).status).toBe(200);
});

test("sentinels are reached over TLS, past a dead one, and a wrong setting is named", async () => {
  const tls = await loopbackCertificate();
  const { redis } = await sentinelGroup({ tls, password: "tulip-4471", sentinelPassword: "aster-9902" });
  const open = (changes: object) => testPipeline({ stages: [], config: { redis: { ...redis, ...changes } } });
  const { pipeline } = await open({ sentinels: [`127.0.0.1:${await freePort()}`, ...redis.sentinels] });
  await expect(pipeline.probe()).resolves.toBeUndefined();

  await expect(open({ name: "other" })).rejects.toThrow(
    'The sentinels know no Redis "other". Check redis.name.',
  );
  await expect(open({ password: "wrong" })).rejects.toThrow(/refused the credentials.*WRONGPASS/);
  await expect(open({ sentinelPassword: "wrong" })).rejects.toThrow(/redis\.sentinelPassword: WRONGPASS/);
  await expect(open({ ca: undefined })).rejects.toThrow(/is not trusted: .*self-signed.* set redis\.ca/);
  const asUrl = { url: `rediss://:aster-9902@${redis.sentinels[0]}`, ca: tls.certificate };
  await expect(testPipeline({ config: { redis: asUrl } })).rejects.toThrow("is a sentinel. List it under");
});
