import { expect, test } from "vitest";
import { kubectlGet } from "../../support/index.ts";
import { testPipeline } from "../../support/pipeline.ts";
import { deployment, imagesOf } from "./objects.ts";

const builds = [{ imageName: "app", tag: "reg.example/app:2" }];
const web = deployment("web", { app: "app:dev" });

/** An app that CI has deployed with a build artifact. `deploy` gives the live image of each Deployment. */
async function builtApp(keys = {}) {
  const app = await (await testPipeline()).app({ wait: false, ...keys });
  const deploy = async (objects, options = {}, to = app) => {
    const { error } = await to.deploy(objects, options);
    expect(error).toBeUndefined();
    return (await kubectlGet("deployments", "--namespace", app.namespace)).items.flatMap(imagesOf);
  };
  expect(await deploy([web], { builds })).toEqual(["reg.example/app:2"]);
  return { app, deploy };
}

test("the next push keeps what CI deployed, above the config, and gives it to a new container too", async () => {
  const { deploy } = await builtApp({ fixedImages: [{ image: "app", resultImage: "app:config" }] });
  expect(await deploy([web, deployment("worker", { app: "app:dev" })])).toEqual(
    Array(2).fill("reg.example/app:2"),
  );
});

test("an override outlives Redis", async () => {
  const { app, deploy } = await builtApp();
  const afterLoss = await (await testPipeline()).app(app.keys, app.name);
  expect(await deploy([web], {}, afterLoss)).toEqual(["reg.example/app:2"]);
});

test("an override lapses for good when the source changes that image", async () => {
  const { deploy } = await builtApp();
  expect(await deploy([deployment("web", { app: "app:3" })])).toEqual(["app:3"]);
  expect(await deploy([web])).toEqual(["app:dev"]);
});

test.each(["resetImages", "updateImages"])("an override lapses for good on %s", async (flag) => {
  const { deploy } = await builtApp();
  expect(await deploy([web], { [flag]: true })).toEqual(["app:dev"]);
  expect(await deploy([web])).toEqual(["app:dev"]);
});

test("a narrower override replaces an earlier one only where it applies", async () => {
  const { deploy } = await builtApp();
  const both = [web, deployment("worker", { app: "app:dev" })];
  await deploy(both, {
    fixedImages: [{ image: "app", resultImage: "app:hotfix", deployment: "Deployment/worker" }],
  });
  expect(await deploy(both)).toEqual(["reg.example/app:2", "app:hotfix"]);
});

test("a request that matches nothing fails, and a preview changes nothing that is kept", async () => {
  const { app, deploy } = await builtApp();
  const typo = await app.deploy([web], { builds: [{ imageName: "ap", tag: "ap:3" }] });
  expect(typo).toMatchObject({
    state: "failed",
    error: { stage: "resolve" },
    stages: { resolve: { attempts: 1 } },
  });
  const preview = await app.deploy([web], { kind: "render", builds: [{ imageName: "app", tag: "app:3" }] });
  expect(preview.images).toMatchObject([{ resultImage: "app:3" }]);
  expect(await deploy([web])).toEqual(["reg.example/app:2"]);
});
