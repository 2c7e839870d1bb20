import { expect, onTestFinished, test } from "vitest";
import { answer, serve } from "../registry/servers.ts";
import { deployment, imagesOf, placeholder } from "../stages/resolve/objects.ts";
import { eventually, sandbox, tempDirectory, towline } from "../support/index.ts";
import { testPipeline } from "../support/pipeline.ts";

test("another worker lists the tags, once and whole, when the one that was listing them is killed", async () => {
  // The second page is the last that the first worker asks for, and it gets no answer.
  const { host, requests } = await serve(({ url = "" }, response) => {
    if (!url.includes("last=")) answer(response, 200, { tags: ["1.0"] }, { link: "<?last=1.0>; rel=next" });
    else if (requests.length > 2) answer(response, 200, { tags: ["2.0"] });
  });
  const redis = { lockDuration: "2s" };
  const registries = { [host]: { insecure: true, concurrency: 1 } };
  const { prefix, pipeline, client, app, until } = await testPipeline({
    stages: ["fetch", "render"],
    config: { redis, registries },
  });
  const config = { redis: { ...redis, url: sandbox().redisUrl, prefix }, registries };
  const cwd = await tempDirectory({ "towline.yaml": JSON.stringify(config) });
  const worker = towline(["worker", "resolve"], { cwd });
  onTestFinished(() => void worker.kill("SIGKILL"));
  const web = [deployment("web", { app: placeholder(`${host}/shop/api`) })];
  const submit = async () => (await app()).submit(web, { kind: "render", offline: true });

  const first = await submit();
  await eventually(() => expect(requests).toHaveLength(2));
  await pipeline.startPool("resolve");
  const second = await submit();
  worker.kill("SIGKILL");

  for (const { id } of [first, second]) {
    expect(await until(id)).toMatchObject({ state: "succeeded" });
    expect((await client.objects(id)).flatMap(imagesOf)).toEqual([`${host}/shop/api:2.0`]);
  }
  expect(requests).toHaveLength(4);
});
