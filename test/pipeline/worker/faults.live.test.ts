import { expect, onTestFinished, test, vi } from "vitest";
import { annotated, pod } from "../../stages/apply/objects.ts";
import { eventually, testRedis } from "../../support/index.ts";
import { testPipeline } from "../../support/pipeline.ts";
import { deferred, testRelay } from "../../support/relay.ts";
import { settings } from "../objects.ts";

async function throughRelay(apply = {}) {
  const relay = await testRelay();
  const config = { clusters: { sandbox: { kubeconfig: relay.kubeconfig } }, pools: { apply } };
  const pipeline = await testPipeline({ config });
  return { ...pipeline, relay, shop: await pipeline.app({ wait: false }) };
}

const hook = (tag?: string) => annotated(pod("migrate", tag), { "helm.sh/hook": "pre-install" });
const retrying = ({ waitingFor = "" }) => waitingFor.startsWith("a retry");

test("a hook that has begun is not interrupted, though its first look fails", async () => {
  const { relay, shop, until, client } = await throughRelay({ backoff: "5m" });
  let begun = false;
  relay.intercept = ({ writes, url }) => {
    if (begun) return 500;
    begun = writes && url.includes("/migrate");
  };
  const { id } = await shop.submit([hook(), settings("a")]);
  await until(id, retrying);
  expect((await shop.submit([settings("b")])).state).toBe("queued");
  expect((await client.get(id)).state).toBe("waiting");
});

test("a deploy that is past its hook gives way to its fix", async () => {
  const { relay, shop, until } = await throughRelay({ backoff: "5m" });
  relay.intercept = ({ writes, url }) => (writes && url.includes("/broken") ? 500 : undefined);
  const { id } = await shop.submit([hook(), settings("a", "broken")]);
  await until(id, retrying);
  relay.intercept = () => undefined;
  const fix = await shop.submit([settings("b")]);
  expect(await until(id)).toMatchObject({ state: "superseded", supersededBy: fix.id });
});

test.each([
  ["an object", "late", settings("a", "late")],
  ["a hook", "migrate", hook()],
])("a worker that stood still past its lock does not go on to create %s", async (_, name, object) => {
  const { relay, shop, prefix, logLines } = await throughRelay();
  const [asked, stalled] = [deferred(), deferred()];
  const faults = [429];
  // After a 429 the worker sends the same request again, with no step of the plan in between.
  relay.intercept = async ({ writes, url }) => {
    if (!writes || !url.includes(`/${name}`) || faults.length === 0) return;
    asked.resolve();
    await stalled.promise;
    return faults.pop();
  };
  const { id } = await shop.submit([object, settings("a")]);
  await asked.promise;

  // What a takeover does to the claim, and a pause to the clock.
  await testRedis().hincrby(`${prefix}:deploy:${id}`, "claim", 1);
  const { now } = Date;
  const clock = vi.spyOn(Date, "now").mockImplementation(() => now() + 15_000);
  onTestFinished(() => clock.mockRestore());
  const writes: string[] = [];
  relay.review = (request) =>
    void (request.writes && request.url.includes(`/${name}`) && writes.push(request.url));
  stalled.resolve();
  await eventually(() => expect(logLines.join()).toContain("another worker has taken it over"));
  expect(writes).toEqual([]);
});
