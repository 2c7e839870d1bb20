import { expect, test } from "vitest";
import { discoveryRig } from "../apps/rig.ts";
import { configMap } from "../stages/fetch/fetcher.ts";
import { webHost } from "../stages/fetch/hosts.ts";
import { gitRepository, uniqueName } from "../support/index.ts";

test("a team's push cannot render another team's repository with the workers' password", async () => {
  const [host, billing] = await Promise.all([
    webHost({ login: "bot:s3cret-word" }),
    gitRepository({ "kustomization.yaml": "resources: [a.yaml]", "a.yaml": configMap("prices") }),
  ]);
  const [name, base] = [uniqueName("shop"), `${host.origin}${billing.directory}/.git`];
  const shop = await gitRepository({ [`${name}/kustomization.yaml`]: JSON.stringify({ resources: [base] }) });
  const directories = { git: host.origin + shop.directory, paths: ["*"] };
  const config = {
    repositories: { [host.origin]: { username: "bot", password: "s3cret-word" } },
    teams: { shop: { sources: [] } },
    apps: { billing: { source: { git: base }, cluster: "sandbox" } },
  };
  const rig = await discoveryRig({ shop: { directories, team: "shop", cluster: "sandbox" } }, { config });
  expect((await rig.find()).standings).toMatchObject({ [name]: "current" });
  const render = (app: string) => rig.run({ app, kind: "render", offline: true });
  expect((await render("billing")).state).toBe("succeeded");
  host.requests.length = 0;
  expect((await render(name)).error).toMatchObject({
    stage: "fetch",
    message: `The remote base ${base} is outside the sources of the team shop (${directories.git}).`,
  });
  expect(host.requests.filter(({ url }) => url.startsWith(billing.directory))).toEqual([]);
});
