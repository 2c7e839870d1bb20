import { expect, test } from "vitest";
import { application, applicationSet, automated, inCluster } from "../../apps/argocd/resources.ts";
import { useGitea } from "../../support/gitea.ts";
import { eventually } from "../../support/index.ts";
import { chart, previewedApp } from "./rig.ts";

useGitea();

test("an ApplicationSet of pull requests gets previews and no target, and they go with it", async () => {
  const rig = await previewedApp(chart);
  const { app, url, site } = rig;
  const [owner, repo] = rig.path.split("/").slice(-2);
  const helm = { parameters: [{ name: "tag", value: "sha-{{head_short_sha}}" }] };
  const template = application(`${app}-{{number}}`, {
    source: { repoURL: url, path: "web", targetRevision: "{{head_sha}}", helm },
    destination: { server: inCluster, namespace: `${app}-pr-{{number}}` },
    syncPolicy: automated,
  });
  const set = applicationSet(app, [{ pullRequest: { gitea: { owner, repo, api: site.url } } }], template);
  const other = application(`${app}-other`, { source: { repoURL: url, path: "web" } });
  await rig.commit({ "argo/set.yaml": JSON.stringify(set), "argo/other.yaml": JSON.stringify(other) });
  const request = await rig.open({ "web/notes.txt": "-" });
  const discover = { argo: { argocd: { git: url, path: "argo" }, cluster: "sandbox" } };
  const server = await rig.serveWith({ discover });
  await rig.deliverTo(server);

  await rig.deployed(request, request.head);
  expect(JSON.parse((await rig.dataIn(request.namespace, "shown")).values)).toEqual({
    tag: `sha-${request.head.slice(0, 8)}`,
  });
  expect((await server.call("GET /api/v1/catalogue", { as: "viewer" })).json).toMatchObject({
    apps: [{ name: app, targets: [], origin: { kind: "ApplicationSet" } }, { name: `${app}-other` }],
    problems: [],
  });
  await expect(server.client.submit({ app })).rejects.toThrow("has only previews");

  await rig.commit({ "argo/set.yaml": "# None.\n" });
  await eventually(async () => expect(await server.previews()).toEqual([]), 60_000);
  expect(await rig.namespaces()).toEqual([]);
});
