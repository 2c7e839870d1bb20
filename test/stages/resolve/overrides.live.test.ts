import { describe, expect, test, vi } from "vitest";
import { BodyReader } from "../../../src/store/packs.ts";
import { deployment, imagesOf, placeholder, resolver } from "./objects.ts";

const digest = `sha256:${"a".repeat(64)}`;
const settings = {
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name: "settings" },
  data: { image: "app" },
};
/** Nothing listens there, so a test that passes has not needed it. */
const down = "127.0.0.1:1/app";

describe("build artifacts", () => {
  const builds = [{ imageName: "app", tag: "reg.example/app:v2" }];

  test("replace an image of exactly that name, with or without a tag", async () => {
    const { resolve } = await resolver();
    const images = {
      a: "app",
      b: "app:old",
      c: `app@${digest}`,
      d: "docker.io/library/app",
      e: "app-docs:1",
      f: "$IMAGE",
    };
    const { bodies, warnings } = await resolve([deployment("web", images), settings], {
      options: { builds: [...builds, { imageName: "other", tag: "other:1" }] },
    });
    expect(imagesOf(bodies[0])).toEqual([
      "reg.example/app:v2",
      "reg.example/app:v2",
      ...Object.values(images).slice(2),
    ]);
    expect(bodies[1]).toEqual(settings);
    expect(warnings).toEqual([
      "The build artifact other matches no image of the app.",
      "Deployment shop/web, container f, image $IMAGE: this is not an image reference, so it stays as it is.",
    ]);
  });

  test("fail the request when none matches", async () => {
    const { resolve } = await resolver();
    await expect(resolve([deployment("web", { app: "web:1" })], { options: { builds } })).rejects.toThrow(
      "no image of the app matches the build artifact app. It uses web;",
    );
  });
});

describe("fixed images", () => {
  test("the last that matches wins, however specific the others", async () => {
    const { resolve } = await resolver();
    const fixedImages = [
      { image: "nginx", resultImage: "nginx:0", deployment: "Deployment/web", container: "a" },
      { image: "docker.io/library/nginx", resultImage: "nginx:1" },
      {
        image: "nginx",
        resultImage: "nginx:2",
        namespace: "shop",
        deployment: "Deployment/web",
        container: "b",
      },
      { image: "nginx", resultImage: "nginx:3", namespace: "other" },
      { image: "nginx:old", resultImage: "nginx:4" },
    ];
    const web = deployment("web", { a: `nginx@${digest}`, b: "nginx", c: "nginx:old" });
    const { bodies } = await resolve([web, deployment("api", { b: "nginx" })], { spec: { fixedImages } });
    expect(bodies.map(imagesOf)).toEqual([["nginx:1", "nginx:2", "nginx:4"], ["nginx:1"]]);
  });

  test("rank above artifacts, those above a promotion, and that above the config, with no registry", async () => {
    const { resolve } = await resolver();
    const web = [deployment("web", { app: placeholder(down) })];
    const spec = { fixedImages: [{ image: down, resultImage: "app:config" }] };
    const deploy = { promotedImages: [{ image: down, resultImage: "app:promoted" }] };
    const builds = [{ imageName: down, tag: "app:built" }];
    const fixedImages = [{ image: down, resultImage: "app:fixed" }];
    const chosen = async (terms) => (await resolve(web, { spec, ...terms })).chosen;
    expect(await chosen({ deploy, options: { builds, fixedImages } })).toEqual(["fixed app:fixed"]);
    expect(await chosen({ deploy, options: { builds } })).toEqual(["artifact app:built"]);
    expect(await chosen({ deploy })).toEqual(["promoted app:promoted"]);
    expect(await chosen({})).toEqual(["config app:config"]);
  });

  test("fill several placeholders amid other text", async () => {
    const { resolve } = await resolver();
    const data = { both: `é ${placeholder(down)} $& ${placeholder(`${down}2`)}.` };
    const fixedImages = [
      { image: down, resultImage: "a:1" },
      { image: `${down}2`, resultImage: "b:2" },
    ];
    const { bodies } = await resolve([{ ...settings, data }], { options: { fixedImages } });
    expect(bodies[0].data).toEqual({ both: "é a:1 $& b:2." });
  });

  const digest = `sha256:${"a".repeat(64)}`;
  test.each([
    ["app:", "is not an image reference"],
    ["1.26", "is only a tag. Write app:1.26"],
    ["9f3c2ab", "is only a tag. Write app:9f3c2ab"],
    [digest, `is only a digest. Write app@${digest}`],
  ])("refuse the result %s, which is no image", async (resultImage, fault) => {
    const { resolve } = await resolver();
    const options = { fixedImages: [{ image: "app", resultImage }] };
    await expect(resolve([deployment("web", { app: "app" })], { options })).rejects.toThrow(
      `Deployment shop/web, container app, image app: the fixed image ${resultImage} ${fault}.`,
    );
  });
});

describe("promotion", () => {
  const seen = (deployment: string, resultImage: string) => ({
    image: "db",
    resultImage,
    namespace: "staging",
    deployment: `Deployment/${deployment}`,
    container: "db",
  });

  test("tells two images of one repository apart by their object, in any namespace", async () => {
    const { resolve } = await resolver();
    const objects = ["a", "b", "c"].map((name) => deployment(name, { db: "db:1" }));
    const { chosen, overrides, warnings } = await resolve(objects, {
      deploy: {
        promotedImages: [seen("a", "db:1"), seen("b", "db:2"), { ...seen("x", "gone:1"), image: "gone" }],
      },
    });
    expect(chosen).toEqual(["promoted db:1", "promoted db:2", "source db:1"]);
    expect(overrides).toEqual([{ ...seen("b", "db:2"), namespace: "shop", sourceImage: "db:1" }]);
    expect(warnings).toEqual([expect.stringMatching(/^Deployment shop\/c, .*not promoted/)]);
  });

  test("does not upgrade an older version that only this target runs", async () => {
    const { resolve } = await resolver();
    const objects = [deployment("a", { db: "db:16" }), deployment("legacy", { db: "db:12" })];
    const { chosen } = await resolve(objects, { deploy: { promotedImages: [seen("a", "db:16.1")] } });
    expect(chosen).toEqual(["promoted db:16.1", "source db:12"]);
  });
});

describe("cost", () => {
  test("an object that does not change keeps its digest and its pack", async () => {
    const { resolve } = await resolver();
    const options = { builds: [{ imageName: "app", tag: "app:2" }] };
    const { input, objects } = await resolve([deployment("web", { app: "app" }), settings], { options });
    expect(objects[1]).toEqual(input[1]);
    expect(objects[0].digest).not.toBe(input[0].digest);
  });

  test("a redeploy with the same images and labels parses no body", async () => {
    const { resolve } = await resolver();
    const bodies = [deployment("web", { app: "app" }), settings];
    const terms = {
      spec: { labels: { team: "config", tier: "web" } },
      options: { labels: { team: "flag" }, builds: [{ imageName: "app", tag: "app:2" }] },
    };
    const first = await resolve(bodies, terms);
    expect(first.bodies[1].metadata.labels).toEqual({ team: "flag", tier: "web" });
    const reads = vi.spyOn(BodyReader.prototype, "stored");
    expect((await resolve(bodies, terms)).objects).toEqual(first.objects);
    // The test's own reading of the result.
    expect(reads).toHaveBeenCalledTimes(bodies.length);
    reads.mockRestore();
  });
});

test.each([
  ["XXXXXbegin_get_image_e30=", "Deployment shop/web, container app: the image placeholder is broken"],
  [
    placeholder(down, "newest()"),
    `Deployment shop/web, container app, image ${down}: the filter "newest()" is not valid`,
  ],
  [placeholder(`${down}:1`), "a placeholder must name a repository"],
])("names the place of the bad placeholder %s", async (app, message) => {
  const { resolve } = await resolver();
  await expect(resolve([deployment("web", { app })])).rejects.toThrow(message);
});
