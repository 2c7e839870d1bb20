import { request as forward } from "node:http";
import { describe, expect, test, vi } from "vitest";
import { kinds } from "../../../src/model/kinds.ts";
import { invalidateTags } from "../../../src/registry/tag-cache.ts";
import { answer, pushIndex, serve } from "../../registry/servers.ts";
import {
  createNamespace,
  eventually,
  kubectlApply,
  kubectlGet,
  sandbox,
  testRedis,
  uniqueName,
} from "../../support/index.ts";
import { testPipeline } from "../../support/pipeline.ts";
import { deployment, imagesOf, placeholder, resolver } from "./objects.ts";

/** A repository in the sandbox's registry, behind a relay that counts requests and can answer in its place. */
async function repository(...tags: string[]) {
  const path = `${uniqueName("shop")}/api`;
  const url = `http://${sandbox().registry}/v2/${path}`;
  const relay = { intercept: undefined };
  const { host, requests, stop } = await serve((request, response) => {
    if (relay.intercept?.(request, response)) return;
    const { method, headers } = request;
    forward(`http://${sandbox().registry}${request.url}`, { method, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    ).end();
  });
  const image = `${host}/${path}`;
  return Object.assign(relay, {
    host,
    image,
    stop,
    requests,
    digest: tags.length > 0 ? await pushIndex(url, tags) : undefined,
    push: (tag: string) => pushIndex(url, [tag], {}, uniqueName()),
    config: { registries: { [host]: { insecure: true } } },
    web: [deployment("web", { app: placeholder(image) })],
    listings: () => requests.filter(({ url }) => url?.includes("/tags/list")).length,
  });
}

describe("rules", () => {
  test("pin the index of the newest tag on a registry with a port, and leave a similar name alone", async () => {
    const { image, config, digest } = await repository(
      "1.0",
      "2.0",
      "3.0-rc1",
      `sha256-${"9".repeat(64)}.sig`,
    );
    const { resolve } = await resolver();
    const web = [deployment("web", { app: `${image}:1.0`, docs: `${image}-docs:1` })];
    const images = async (rule) =>
      imagesOf((await resolve(web, { config, spec: { images: [rule] } })).bodies[0]);
    expect(await images({ image, pinDigest: false })).toEqual([`${image}:2.0`, `${image}-docs:1`]);
    expect(await images({ image, pinDigest: true })).toEqual([`${image}:2.0@${digest}`, `${image}-docs:1`]);
  });

  test("see every tag, at and past a page's end, on a registry that pages without links", async () => {
    const { image, config, web, push } = await repository(
      ...Array.from({ length: 1000 }, (_, index) => `1.${index}`),
    );
    const newest = async () => (await (await resolver()).resolve(web, { config })).chosen;
    expect(await newest()).toEqual([`registry ${image}:1.999`]);
    await push("2.0");
    expect(await newest()).toEqual([`registry ${image}:2.0`]);
  });
});

test("no match, no repository, no tags and no access each have their own message", async () => {
  const { resolve } = await resolver();
  const failure = async ({ web, config, image }, message: string) => {
    const error = await resolve(web, { config }).catch((error) => error);
    expect(error.name).toBe("PermanentError");
    expect(error.message).toContain(`Deployment shop/web, container app, image ${image}: `);
    expect(error.message).toContain(message);
  };
  const answering = async (status: number, body = {}) =>
    Object.assign(await repository(), { intercept: (_, response) => answer(response, status, body) ?? true });
  await failure(await repository("latest"), "no tag matches semver(), of 1 in");
  await failure(await repository(), "has no repository");
  await failure(await answering(200, { tags: [] }), "is empty");
  await failure(await answering(403), "denied access");
});

describe("what is deployed", () => {
  async function deployed(images: Record<string, string>) {
    const namespace = await createNamespace();
    await kubectlApply({ ...deployment("web", images), metadata: { name: "web", namespace } });
    return (await resolver({ namespace })).resolve;
  }
  const online = { offline: false };

  test("stays, found by container name, and needs no registry", async () => {
    const { image, config, web, requests } = await repository("1.0", "2.0");
    const resolve = await deployed({ injected: `${image}:0.1`, app: `${image}:1.0` });
    expect((await resolve(web, { config, options: online })).chosen).toEqual([`deployed ${image}:1.0`]);
    expect(requests).toEqual([]);
  });

  test("does not count from another repository, outside the filter, or amid other text", async () => {
    const { image, config } = await repository("1.0", "2.0");
    const resolve = await deployed({ a: `${image}-old:1.0`, b: `${image}:latest`, c: `${image}:1.0` });
    const web = [
      deployment("web", { a: placeholder(image), b: placeholder(image), c: `${placeholder(image)}-x` }),
    ];
    expect((await resolve(web, { config, options: online })).chosen).toEqual(
      Array(3).fill(`registry ${image}:2.0`),
    );
  });

  test("gives way to an automatic update of its repository, which leaves a fixed image", async () => {
    const { image, config, web } = await repository("1.0", "2.0");
    const resolve = await deployed({ app: `${image}:1.0` });
    const update = async (updateRepositories: string[], spec = {}) =>
      (await resolve(web, { config, options: online, deploy: { updateRepositories }, spec })).chosen;
    expect(await update(["docker.io/library/other"])).toEqual([`deployed ${image}:1.0`]);
    expect(await update([image])).toEqual([`registry ${image}:2.0`]);
    expect(await update(["*"])).toEqual([`registry ${image}:2.0`]);
    expect(await update(["*"], { fixedImages: [{ image, resultImage: "app:1" }] })).toEqual(["config app:1"]);
  });

  test("--update-images overrides it and a fixed image, with a warning", async () => {
    const { image, config, web } = await repository("1.0", "2.0");
    const resolve = await deployed({ app: `${image}:1.0` });
    const options = { ...online, updateImages: true, fixedImages: [{ image, resultImage: "app:1" }] };
    expect(await resolve(web, { config, options })).toMatchObject({
      chosen: [`registry ${image}:2.0`],
      warnings: [expect.stringContaining("--update-images overrides the fixed image app:1.")],
      overrides: [],
    });
  });

  test("gains a digest when its rule asks for one, and stays without while the registry is down", async () => {
    const { image, config, digest, stop } = await repository("1.0", "2.0");
    const resolve = await deployed({ app: `${image}:1.0` });
    const web = [deployment("web", { app: image })];
    const terms = { config, options: online, spec: { images: [{ image, pinDigest: true }] } };
    expect((await resolve(web, terms)).chosen).toEqual([`deployed ${image}:1.0@${digest}`]);
    stop();
    expect(await (await deployed({ app: `${image}:1.0` }))(web, terms)).toMatchObject({
      chosen: [`deployed ${image}:1.0`],
      warnings: [expect.stringContaining("stays without a digest")],
    });
  });

  test("the full report asks the registry all the same, and the simple one does not", async () => {
    const { image, config, listings } = await repository("1.0", "2.0");
    const resolve = await deployed({ app: `${image}:1.0` });
    const web = [deployment("web", { cache: "redis:7", app: placeholder(image) })];
    await resolve(web, { config, options: { ...online, simple: true }, deploy: { kind: kinds.images } });
    expect(listings()).toBe(0);
    const { images, namespace } = await resolve(web, {
      config,
      options: online,
      deploy: { kind: kinds.images },
    });
    const place = {
      namespace,
      deployment: "Deployment/web",
      object: { group: "apps", version: "v1", kind: "Deployment", namespace, name: "web" },
      deployTags: ["site"],
      deploymentDir: "deploy",
    };
    const tags = {
      resultImage: `${image}:1.0`,
      deployedImage: `${image}:1.0`,
      registryImage: `${image}:2.0`,
    };
    expect(images).toEqual([
      { image, ...tags, reason: "deployed", versionFilter: "semver()", container: "app", ...place },
      { image: "redis", resultImage: "redis:7", reason: "source", container: "cache", ...place },
    ]);
  });
});

describe("the tag cache", () => {
  test("100 apps that use one image, on three resolve pools, list its tags once", async () => {
    const { image, config, web, listings } = await repository("1.0", "2.0");
    const { prefix, app } = await testPipeline({ config });
    await Promise.all([1, 2].map(() => testPipeline({ prefix, config, stages: ["resolve"] })));
    const apps = await Promise.all(Array.from({ length: 100 }, () => app()));
    const deploys = await Promise.all(
      apps.map(({ deploy }) => deploy(web, { kind: "render", offline: true })),
    );
    expect(deploys.map(({ images, error }) => error ?? images[0]?.resultImage)).toEqual(
      Array(100).fill(`${image}:2.0`),
    );
    expect(listings()).toBe(1);
  });

  test("serves another worker without loading the list, and counts hits and misses", async () => {
    const { config, web } = await repository("1.0");
    const prefix = uniqueName();
    const [first, second] = [await resolver({ prefix }), await resolver({ prefix })];
    await first.resolve(web, { config });
    const loads = vi.spyOn(second.blobs, "getJson");
    await second.resolve(web, { config });
    expect(await Promise.all(loads.mock.results.map(({ value }) => value))).not.toContainEqual(["1.0"]);
    expect((await second.cache.counts()).tags).toEqual({ hits: 1, misses: 1 });
  });

  test("--update-images uses no list older than its request", async () => {
    const { image, config, web, push, listings } = await repository("1.0");
    const { resolve } = await resolver();
    await resolve(web, { config });
    await push("2.0");
    expect((await resolve(web, { config })).chosen).toEqual([`registry ${image}:1.0`]);
    const update = { config, options: { updateImages: true }, deploy: { requestedAt: Date.now() } };
    expect((await resolve(web, update)).chosen).toEqual([`registry ${image}:2.0`]);
    await resolve(web, update);
    expect(listings()).toBe(2);
  });

  test("keeps a list for its TTL, and a missing repository for less", async () => {
    const lifeOfEntry = async ({ web, config }) => {
      const prefix = uniqueName();
      await Promise.allSettled([
        (await resolver({ prefix })).resolve(web, { config: { ...config, tagCache: { ttl: "1h" } } }),
      ]);
      const redis = testRedis();
      return redis.pttl((await redis.keys(`${prefix}:cache:tags:*`))[0]);
    };
    expect(Math.ceil((await lifeOfEntry(await repository("1.0"))) / 600_000)).toBe(6);
    expect(Math.ceil((await lifeOfEntry(await repository())) / 10_000)).toBe(1);
  });

  test("keeps credentials apart, and invalidates one repository for all of them", async () => {
    const [ours, other] = [await repository("1.0"), await repository("1.0")];
    const { resolve, cache } = await resolver();
    const askAll = async () => {
      for (const password of ["first-password", "second-password"]) {
        await resolve(ours.web, {
          config: { registries: { [ours.host]: { insecure: true, username: "bot", password } } },
        });
      }
      await resolve(other.web, { config: other.config });
      return [ours.listings(), other.listings()];
    };
    expect(await askAll()).toEqual([2, 1]);
    await invalidateTags(cache, ours.image);
    expect(await askAll()).toEqual([4, 1]);
  });

  test("a list that was on its way during an invalidation is not kept", async () => {
    const registry = await repository("1.0", "2.0");
    const { image, config, web } = registry;
    const { resolve, cache } = await resolver();
    registry.intercept = (_, response) =>
      invalidateTags(cache, image).then(() => answer(response, 200, { tags: ["1.0"] }));
    expect((await resolve(web, { config })).chosen).toEqual([`registry ${image}:1.0`]);
    registry.intercept = undefined;
    expect((await resolve(web, { config })).chosen).toEqual([`registry ${image}:2.0`]);
  });

  test("a run takes one lease on a host, and asks it nothing more after a 429", async () => {
    const registry = await repository();
    registry.intercept = (_, response) => answer(response, 429, {}, { "retry-after": "7" }) ?? true;
    const { resolve } = await resolver();
    const callHost = vi.fn((_name, _limit, work) => work());
    const web = [
      deployment("web", { a: placeholder(`${registry.image}-a`), b: placeholder(`${registry.image}-b`) }),
    ];
    const pause = `registry/${registry.host}`;
    await expect(resolve(web, { config: registry.config, context: { callHost } })).rejects.toMatchObject({
      pause,
      retryAfterMs: 7000,
    });
    expect(callHost.mock.calls).toEqual([[pause, 8, expect.any(Function)]]);
    expect(registry.requests).toHaveLength(1);
  });

  test("a 429 on the second page pauses every app for Retry-After, and the first page is never used", async () => {
    const registry = await repository("1.4.0", "1.9.0");
    const { image, config, web } = registry;
    const times: number[] = [];
    registry.intercept = (_, response) => {
      const count = times.push(Date.now());
      if (count === 1) answer(response, 200, { tags: ["1.4.0"] }, { link: "<?last=1.4.0>; rel=next" });
      if (count === 2) answer(response, 429, {}, { "retry-after": "2" });
      return count <= 2;
    };
    const { app, until, client } = await testPipeline({ config });
    const request = { kind: "render", offline: true };
    const first = await (await app()).submit(web, request);
    await eventually(async () => expect((await client.get(first.id)).state).toBe("waiting"));
    const deploys = [await (await app()).deploy(web, request), await until(first.id)];
    expect(deploys.map(({ images }) => images[0]?.resultImage)).toEqual(Array(2).fill(`${image}:1.9.0`));
    expect(times[2] - times[1]).toBeGreaterThanOrEqual(1990);
  });

  test("a host's limit holds across workers", async () => {
    const registry = await repository();
    const open = new Set();
    let most = 0;
    registry.intercept = (_, response) => {
      most = Math.max(most, open.add(response).size);
      return setTimeout(() => open.delete(response) && answer(response, 200, { tags: ["1.0"] }), 50);
    };
    const config = { registries: { [registry.host]: { insecure: true, concurrency: 1 } } };
    const { prefix, app } = await testPipeline({ config });
    await testPipeline({ prefix, config, stages: ["resolve"] });
    const render = async (name: string) => {
      const images = {
        a: placeholder(`${registry.image}-${name}a`),
        b: placeholder(`${registry.image}-${name}b`),
      };
      return (await (await app()).deploy([deployment("web", images)], { kind: "render", offline: true }))
        .state;
    };
    expect(await Promise.all(["x", "y", "z"].map(render))).toEqual(Array(3).fill("succeeded"));
    expect([registry.listings(), most]).toEqual([6, 1]);
  });

  test.each(["/tags/list", "/manifests/"])(
    "an update fails while %s answers 429, and the live image stays",
    async (path) => {
      const registry = await repository("1.9.0");
      const { image, config, digest, push } = registry;
      const pools = { resolve: { attempts: 2, backoff: "20ms" } };
      const app = await (await testPipeline({ config: { ...config, pools } })).app({
        wait: false,
        images: [{ image, pinDigest: true }],
      });
      const web = [deployment("web", { app: image })];
      await app.deploy(web);
      await push("2.0.0");
      registry.intercept = ({ url }, response) =>
        url.includes(path) && (answer(response, 429, {}, { "retry-after": "1" }) ?? true);
      expect((await app.deploy(web, { updateImages: true })).error?.message).toContain("answered 429");
      expect((await app.deploy(web)).state).toBe("succeeded");
      expect(imagesOf(await kubectlGet("deployment/web", "--namespace", app.namespace))).toEqual([
        `${image}:1.9.0@${digest}`,
      ]);
    },
  );
});
