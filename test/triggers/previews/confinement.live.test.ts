import { expect, test } from "vitest";
import { showing } from "../../support/charts.ts";
import { useGitea } from "../../support/gitea.ts";
import { eventually, kubectl, kubectlApply, kubectlGet } from "../../support/index.ts";
import { chart, object, previewedApp, settings } from "./rig.ts";

useGitea();

test("stays in a namespace that it has created, and reads no other repository", async () => {
  const rig = await previewedApp({
    ...chart,
    "more/kustomization.yaml": "resources: [settings.yaml]",
    "more/settings.yaml": settings("base"),
  });
  const { app } = rig;
  const closed = await rig.site.repository(rig.site.admin.name, { private: true });
  await closed.commit({ "kustomization.yaml": "resources: [a.yaml]", "a.yaml": settings("private") });
  const taken = `${app}-pr-1`;
  await kubectlApply(
    ...[app, taken].flatMap((name) => [
      JSON.parse(object("Namespace", { name })),
      JSON.parse(object("Secret", { name: "keys", namespace: name }, { stringData: { key: "private" } })),
    ]),
  );
  const server = await rig.serve(
    {},
    { installs: [{ name: "chart" }, { name: "more", source: { git: rig.url, ref: "main", path: "more" } }] },
  );
  const template = (text: string) => ({ "web/templates/more.yaml": text });
  const lookup = (namespace: string) =>
    template(`{{ fail (toJson (lookup "v1" "Secret" "${namespace}" "keys")) }}`);
  const cases: [Record<string, string>, string][] = [
    [lookup(taken), `The namespace ${taken} exists, and was not created for this preview`],
    [template(object("PersistentVolume", { name: app })), "is outside the clusterKinds of the preview"],
    [
      template(object("ConfigMap", { name: "more", namespace: app })),
      "is outside the namespaces of the preview",
    ],
    [lookup(app), "is outside the namespaces of the preview"],
    [
      { "more/kustomization.yaml": `resources: ["${closed.url}?ref=main"]` },
      "is outside the sources of the preview",
    ],
  ];
  const requests = [];
  for (const [files] of cases) requests.push(await rig.open(files));
  for (const [at, request] of requests.entries())
    expect(await rig.comment(request, "failed.", cases[at][1])).not.toContain(btoa("private"));
  expect((await kubectlGet("namespace", requests[1].namespace)).metadata.labels).toMatchObject({
    "pod-security.kubernetes.io/enforce": "baseline",
  });

  for (const request of requests) await rig.close(request);
  await eventually(async () => expect(await server.previews()).toEqual([]), 60_000);
  expect(await rig.namespaces()).toEqual([]);
  for (const name of [app, taken]) {
    expect((await kubectlGet("namespace", name)).status.phase).toBe("Active");
    expect((await kubectlGet("secrets,configmaps", "-n", name)).items).toMatchObject([
      { metadata: { name: "keys" } },
    ]);
  }
});

test("runs a fork's vouched commit as its team's account, and goes past a delete hook that fails", async () => {
  const rig = await previewedApp(chart);
  const { app, api, path } = rig;
  await kubectl(["create", "namespace", app]);
  await kubectl([
    "-n",
    app,
    "create",
    "rolebinding",
    "deployer",
    "--clusterrole=edit",
    `--serviceaccount=${app}:deployer`,
  ]);
  const teams = { web: { apps: [app], namespaces: [app, `${app}-pr-1`], serviceAccount: "deployer" } };
  const server = await rig.serve({}, {}, { teams });

  const stranger = await rig.site.user();
  const fork = `/repos/${(await stranger.api(`POST ${path}/forks`, {})).full_name}`;
  const push = async (file: string, text: string): Promise<string> =>
    (await stranger.api(`POST ${fork}/contents/web/templates/${file}`, { content: btoa(text) })).commit.sha;
  // The account may not create a Role.
  const annotations = { "helm.sh/hook": "pre-delete" };
  const vouched = await push(
    "hook.yaml",
    object("Role", { name: "hook", annotations }, { apiVersion: "rbac.authorization.k8s.io/v1" }),
  );
  const request = await stranger.api(`POST ${path}/pulls`, {
    base: "main",
    head: `${stranger.name}:main`,
    title: "-",
  });
  await rig.comment(request, "Waiting for a label");
  expect(await server.previews()).toEqual([]);
  await api(`POST ${path}/issues/1/labels`, { labels: [rig.label.id] });
  await rig.deployed(request, vouched);
  const unseen = await push("unseen.yaml", showing({ value: "1" }, "unseen"));
  await rig.comment(
    request,
    "Waiting for a label",
    unseen.slice(0, 12),
    `\`${vouched.slice(0, 12)}\` is deployed`,
  );
  expect(await server.client.list({ app })).toMatchObject([{ revision: vouched }]);

  const beyond = await rig.open({ "web/notes.txt": "-" });
  await rig.comment(beyond, "is outside the namespaces of the team web");
  expect(await rig.namespaces()).toEqual([`${app}-pr-1`]);

  await rig.close(beyond);
  await api(`DELETE ${path}/issues/1/labels/${rig.label.id}`);
  await eventually(async () => expect(await server.previews()).toEqual([]), 60_000);
  expect(await rig.namespaces()).toEqual([]);
  const ends = (await server.client.audit({ app, target: "pr-1" })).filter(
    ({ action, outcome }) => action === "delete" && outcome !== "accepted",
  );
  expect(ends.map(({ outcome }) => outcome).sort()).toEqual(["failed", "succeeded"]);
});
