import fc from "fast-check";
import { expect, test } from "vitest";
import type { AuditEntry } from "../../../src/model/audit.ts";
import { matchesPattern } from "../../../src/model/pattern.ts";
import { noteSignIn } from "../../../src/pipeline/audit/note.ts";
import { eventually, testRedis } from "../../support/index.ts";
import { testPipeline } from "../../support/pipeline.ts";

const entry = (fields: Partial<AuditEntry> = {}): AuditEntry => ({
  by: "ci",
  action: "deploy",
  outcome: "accepted",
  ...fields,
});

test("any filter gives what a scan of the whole log would, page by page", async () => {
  const { client, pipeline } = await testPipeline({ stages: [] });
  const name = (...names: string[]) => fc.option(fc.constantFrom(...names), { nil: undefined });
  const fields = fc.record({
    by: fc.constantFrom("ci", "cd", "root"),
    app: name("a", "ab", "b"),
    target: name("x", "xy", "y"),
  });
  await Promise.all(
    fc.sample(fields, { seed: 1, numRuns: 1200 }).map((one) => pipeline.backend.audit.record(entry(one))),
  );
  const all = await client.audit();
  expect(all).toHaveLength(1200);

  const time = name(...[0, 300, 700, 1199].map((at) => all[at].time));
  const filter = fc.record({
    by: name("c*", "root", "no"),
    app: name("a*", "b", "*"),
    target: name("*y", "x"),
    since: time,
    until: time,
  });
  const fits = (pattern, text) =>
    pattern === undefined || (text !== undefined && matchesPattern(pattern, text));
  const check = fc.asyncProperty(filter, fc.integer({ min: 1, max: 40 }), async (query, limit) => {
    const { by, app, target, since = "", until = "9" } = query;
    const expected = all.filter(
      (one) =>
        fits(by, one.by) &&
        fits(app, one.app) &&
        fits(target, one.target) &&
        since <= one.time &&
        one.time <= until,
    );
    const first = await client.audit({ ...query, limit });
    const rest = first.length < limit ? [] : await client.audit({ ...query, before: first.at(-1).id });
    expect([...first, ...rest].map(({ id }) => id)).toEqual(expected.map(({ id }) => id));
  });
  await fc.assert(check, { seed: 1, numRuns: 60 });
});

test("entries go by age, and leave nothing behind", async () => {
  const { client, pipeline, prefix } = await testPipeline({ stages: [] });
  for (const app of ["a", "b"]) await pipeline.backend.audit.record(entry({ app }));
  await pipeline.backend.audit.trim();
  expect(await client.audit({ by: "ci" })).toHaveLength(2);

  await testPipeline({ prefix, stages: ["fetch"], config: { audit: { keep: "1ms" } } });
  await eventually(async () => expect(await testRedis().keys(`${prefix}:audit-index*`)).toEqual([]));
  expect(await client.audit()).toEqual([]);
});

test("strangers cannot grow it without bound, and it holds no secret and no endless text", async () => {
  const config = { webhooks: { github: { secret: "tulip-4471" } } };
  const { client, pipeline, prefix } = await testPipeline({ stages: [], config });
  const witness = { pipeline, logger: undefined };
  for (let tries = 0; tries < 30; tries++)
    await noteSignIn(witness, { from: "::1", failure: `Not tulip-4471. ${"x".repeat(9000)}` });
  await noteSignIn(witness, { by: "root", from: "::1" });
  const [last, ...failed] = await client.audit();
  expect(last).toMatchObject({ by: "root", action: "sign-in", outcome: "succeeded" });
  expect(failed).toHaveLength(20);
  expect(failed[0].reason).toMatch(/^Not \*\*\*\. x{1900,2000}…$/);
  expect(JSON.stringify(await testRedis().xrange(`${prefix}:audit`, "-", "+"))).not.toContain("tulip");

  const unaware = await testPipeline({ prefix, stages: [] });
  await unaware.pipeline.backend.audit.record(entry({ reason: "tulip-4471" }));
  expect(await client.audit({ by: "ci" })).toMatchObject([{ reason: "***" }]);
});
