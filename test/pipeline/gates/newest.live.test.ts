import { expect, test } from "vitest";
import { gitRepository } from "../../support/index.ts";
import { testPipeline } from "../../support/pipeline.ts";
import { liveValue } from "../objects.ts";
import { files } from "../rollouts/rig.ts";

test("a deploy that fetches its revision a second time does not put it over one that was looked up since", async () => {
  const { app, until, pipeline, prefix } = await testPipeline({ stages: ["fetch"] });
  const { lanes, records, store } = pipeline.backend;
  const repository = await gitRepository(files("old"));
  const shop = await app({ source: { git: repository.url } });
  const { id } = await shop.submit();
  await until(id, ({ stage }) => stage === "render");
  const { lane, fetch, resolvedAt } = await records.get(id);

  // What an earlier deploy leaves, that has looked again and begun to write while this one stood aside.
  const attempted = await repository.commit(files("new"));
  await lanes.change([
    { lane, decide: (change) => change.updateLane({ attempted, attemptedAt: resolvedAt + 1 }) },
  ]);
  await store.keyspace.redis.del(store.keyspace.key("blob", fetch));
  await testPipeline({ prefix, stages: ["render", "resolve", "apply"] });

  expect(await until(id)).toMatchObject({ state: "succeeded", revision: attempted });
  expect((await records.get(id)).rewinds).toBe(1);
  expect(await liveValue(shop.namespace)).toBe("new");
});
