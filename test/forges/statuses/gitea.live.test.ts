import { expect, test } from "vitest";
import { parseConfig } from "../../../src/config/load.ts";
import { settings } from "../../pipeline/objects.ts";
import { gitea, useGitea } from "../../support/gitea.ts";
import { eventually, uniqueName } from "../../support/index.ts";
import { testServer } from "../../support/server.ts";

useGitea();

test("a push to Gitea gets pending and then its outcome, from a server that is given its forge by a reload", async () => {
  const { admin, repository } = await gitea();
  const { url, path, commit } = await repository(admin.name);
  const shop = {
    source: { git: url, path: "shop" },
    cluster: "sandbox",
    namespace: uniqueName("shop"),
    approval: {},
  };
  const server = { listen: "127.0.0.1:0", publicUrl: "https://towline.test" };
  const rig = await testServer({
    config: { server, webhooks: { gitea: { secret: "hook-secret" } }, apps: { shop } },
  });
  const { repositories } = parseConfig(
    { repositories: { [url]: { password: admin.token, forge: "gitea" } } },
    "/",
  );
  rig.pipeline.reconfigure({ ...rig.config, repositories });
  const config = { url: `${rig.url}/webhooks/gitea`, content_type: "json", secret: "hook-secret" };
  await admin.api(`POST ${path}/hooks`, { type: "gitea", active: true, config, events: ["push"] });

  const id = await commit({ "shop/settings.yaml": JSON.stringify(settings("1")) });
  const shows = (status: string, description: string) =>
    eventually(async () => {
      const { statuses } = await admin.api(`GET ${path}/commits/${id}/status`);
      expect(statuses).toMatchObject([{ context: "towline/shop/sandbox", status, description }]);
      return statuses[0];
    }, 90_000);
  const { target_url } = await shows("pending", "Waiting for approval");
  const deploy = target_url.replace("https://towline.test/deploys/", "");
  expect((await rig.client.answer(deploy, "approve")).revision).toBe(id);
  await shows("success", "Deployed");
});
