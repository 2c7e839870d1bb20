import { expect } from "vitest";
import { parseConfig } from "../../../src/config/load.ts";
import { chartYaml, showing } from "../../support/charts.ts";
import { gitea } from "../../support/gitea.ts";
import { eventually, kubectlGet, sandbox, uniqueName } from "../../support/index.ts";
import { roleTokens, testServer } from "../../support/server.ts";
import { webhookSecret } from "../../support/webhooks.ts";

export const object = (kind: string, metadata: object, rest: object = {}) =>
  JSON.stringify({ apiVersion: "v1", kind, metadata, ...rest });

export const settings = (value: string) => object("ConfigMap", { name: "settings" }, { data: { value } });

export const chart = {
  "web/Chart.yaml": chartYaml(),
  "web/templates/shown.yaml": showing({ values: "toJson .Values" }),
};

/** A repository on the real Gitea, with an app in its directory `web`, and servers of one installation. */
export async function previewedApp(
  files: Record<string, string> = { "web/settings.yaml": settings("base") },
) {
  const site = await gitea();
  const { api } = site.admin;
  const { path, url, commit } = await site.repository(site.admin.name);
  await commit(files);
  const label = await api(`POST ${path}/labels`, { name: "preview", color: "#00aabb" });
  const [app, prefix] = [uniqueName("web"), uniqueName("previews")];

  /** `preview` is absent for an app that has none. */
  const configWith = (preview: object | undefined, keys: object = {}, more: Record<string, object> = {}) => ({
    webhooks: { gitea: { secret: webhookSecret } },
    repositories: {
      [`${site.url}/`]: { username: site.admin.name, password: site.admin.token, forge: "gitea" },
    },
    ...more,
    apps: {
      [app]: {
        ...{
          source: { git: url, ref: "main", path: "web" },
          cluster: "sandbox",
          namespace: app,
          wait: false,
        },
        pullRequests: { every: "1s", preview },
        ...keys,
      },
      ...more.apps,
    },
  });

  const serve = (...args: Parameters<typeof configWith>) => serveWith(configWith(...args));

  async function serveWith(keys: object) {
    const config = { ...configWith(undefined), apps: {}, ...keys };
    const rig = await testServer({ prefix, tokens: roleTokens, config });
    const reload = (...again: Parameters<typeof configWith>) => {
      const clusters = { sandbox: { kubeconfig: sandbox().kubeconfig } };
      const { apps, own, teams, repositories } = parseConfig(
        { clusters, ...configWith(...again) },
        rig.directory,
      );
      rig.pipeline.reconfigure({ ...rig.config, apps, own, teams, repositories });
    };
    const stop = async () => {
      await rig.server.close();
      await rig.pipeline.close({ graceMs: 0 });
    };
    const previews = async () =>
      (await rig.pipeline.catalogue.previews.all()).map(({ spec }) => spec.target).sort();
    return { ...rig, reload, stop, previews };
  }

  const deliverTo = (server: { url: string }) =>
    api(`POST ${path}/hooks`, {
      ...{
        type: "gitea",
        active: true,
        events: ["push", "pull_request_only", "pull_request_label", "pull_request_sync"],
      },
      config: { url: `${server.url}/webhooks/gitea`, content_type: "json", secret: webhookSecret },
    });

  async function open(changes: Record<string, string>, branch = uniqueName("topic"), labels = [label.id]) {
    const head = await commit(changes, branch, "main");
    const { number } = await api(`POST ${path}/pulls`, { base: "main", head: branch, title: branch, labels });
    return { number: Number(number), head, branch, target: `pr-${number}`, namespace: `${app}-pr-${number}` };
  }

  /** The request's only comment, once it has all of these. */
  const comment = ({ number }: { number: number }, ...parts: string[]): Promise<string> =>
    eventually(async () => {
      const bodies = (await api(`GET ${path}/issues/${number}/comments`)).map(
        ({ body }: { body: string }) => body,
      );
      expect(bodies).toHaveLength(1);
      for (const part of parts) expect(bodies[0]).toContain(part);
      return bodies[0];
    }, 90_000);

  const namespaces = async (): Promise<string[]> =>
    (await kubectlGet("namespaces", `--selector=towline.dev/preview-of=${app}`)).items.map(
      ({ metadata }: { metadata: { name: string } }) => metadata.name,
    );

  return {
    ...{
      site,
      api,
      path,
      url,
      commit,
      label,
      app,
      prefix,
      serve,
      serveWith,
      deliverTo,
      open,
      comment,
      namespaces,
    },
    close: ({ number }: { number: number }) => api(`PATCH ${path}/pulls/${number}`, { state: "closed" }),
    deployed: (request: { number: number }, head: string) =>
      comment(request, `\`${head.slice(0, 12)}\` is deployed`),
    dataIn: async (namespace: string, name = "settings") =>
      (await kubectlGet("configmap", name, "-n", namespace)).data,
  };
}
