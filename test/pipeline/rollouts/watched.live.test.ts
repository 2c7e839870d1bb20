import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { Watcher } from "../../../src/watch/watcher.ts";
import { eventually, kubectl } from "../../support/index.ts";
import { quick } from "../../watch/rig.ts";
import { files, isSoaking, shop, twoSteps } from "./rig.ts";

test("a soak takes a watcher's word, halts on a spell that is over, and reads the cluster once the watcher is gone", async () => {
  const config = { redis: { lockDuration: "2s" } };
  const app = await shop(["a", "b"], twoSteps({ soak: "1h" }), { first: files("1", "web:1"), config });
  const { client, pipeline, name } = app;
  const soakFor = (ms) => {
    const apps = structuredClone(pipeline.config.apps);
    for (const spec of apps.get(name)) spec.rollout.steps[0].soakMs = ms;
    pipeline.reconfigure({ ...pipeline.config, apps });
  };
  const shows = (state) =>
    eventually(async () => expect((await client.lanes(name))[0].health.state).toBe(state));
  const applyRuns = () => app.logLines.filter((line) => line.includes('"Running apply."'));
  await app.run({ app: name, target: "a" });
  const watcher = new Watcher(pipeline, pino({ enabled: false }), quick);
  onTestFinished(() => watcher.close());
  await watcher.start();
  await shows("healthy");

  const doomed = await app.push(files("2", "web:1"));
  await app.reaches(await app.rolloutOf(doomed), isSoaking);
  for (const [image, state] of [
    ["web:crash", "degraded"],
    ["web:1", "healthy"],
  ]) {
    await kubectl(["set", "image", "deployment/web", `web=${image}`, "-n", `${name}-a`]);
    await shows(state);
  }
  expect((await app.over(doomed)).reason).toContain("a was degraded during its soak");

  soakFor(1000);
  const before = applyRuns().length;
  const watched = await app.push(files("3", "web:1"));
  await app.reaches(await app.rolloutOf(watched), ({ steps }) => steps[0].state === "passed");
  const [a, b] = [await app.until(watched.a), await app.until(watched.b)];
  expect(Date.parse(b.stages.fetch.startedAt) - Date.parse(a.finishedAt)).toBeGreaterThanOrEqual(1000);
  const healthChecks = applyRuns()
    .slice(before)
    .filter((line) => !line.includes(a.id) && !line.includes(b.id));
  expect(healthChecks).toEqual([]);

  const unwatched = await app.push(files("4", "web:1"));
  await app.until(unwatched.a);
  await watcher.close();
  expect((await app.over(unwatched)).state).toBe("succeeded");
});
