import { expect } from "vitest";
import type { GiteaUser } from "../../support/gitea.ts";
import { gitea } from "../../support/gitea.ts";
import { eventually, uniqueName } from "../../support/index.ts";
import { testServer } from "../../support/server.ts";

const hookSecret = "a-secret-for-the-webhook";

export const configMap = (name: string, data: object = {}, metadata: object = {}) =>
  JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name, ...metadata }, data });

/** A public repository on the real Gitea, where `bot` and `writer` may write and `stranger` may not. */
export async function project(files: Record<string, string>) {
  const site = await gitea();
  const [bot, writer, stranger] = await Promise.all([site.user(), site.user(), site.user()]);
  const repository = await site.repository(site.admin.name);
  const { path, url } = repository;
  const { api } = site.admin;
  for (const { name } of [bot, writer])
    await api(`PUT ${path}/collaborators/${name}`, { permission: "write" });
  await repository.commit(files);
  const prefix = uniqueName("pulls");

  /** One server of the installation. Each app is in a namespace of its own, and takes no pushes. */
  function serve(apps: Record<string, object>, config: object = {}, forge: unknown = "gitea") {
    const placed = Object.entries(apps).map(([name, keys]) => [
      name,
      {
        source: { git: url, path: name },
        ...{ cluster: "sandbox", namespace: `${prefix}-${name}`, wait: false, triggers: [] },
        pullRequests: { diff: true, every: "1h" },
        ...keys,
      },
    ]);
    return testServer({
      prefix,
      config: {
        webhooks: { gitea: { secret: hookSecret } },
        repositories: { [`${site.url}/`]: { username: bot.name, password: bot.token, forge } },
        apps: Object.fromEntries(placed),
        ...config,
      },
    });
  }

  const deliverTo = (server: { url: string }) =>
    api(`POST ${path}/hooks`, {
      ...{
        type: "gitea",
        active: true,
        events: ["push", "pull_request_only", "pull_request_label", "pull_request_sync"],
      },
      config: { url: `${server.url}/webhooks/gitea`, content_type: "json", secret: hookSecret },
    });

  const comments = (number: number): Promise<{ id: number; body: string }[]> =>
    api(`GET ${path}/issues/${number}/comments`);

  /** The request's only comment, once it has all of these. */
  const comment = (number: number, ...parts: string[]) =>
    eventually(async () => {
      const all = await comments(number);
      expect(all).toHaveLength(1);
      for (const part of parts) expect(all[0].body).toContain(part);
      return all[0];
    }, 60_000);

  /** `STATE: DESCRIPTION` by context. */
  async function statuses(commit: string): Promise<Record<string, string>> {
    const { statuses: all } = await api(`GET ${path}/commits/${commit}/status?limit=50`);
    type Status = Record<"context" | "status" | "description", string>;
    return Object.fromEntries(
      (all ?? []).map((one: Status) => [one.context, `${one.status}: ${one.description}`]),
    );
  }

  const open = async (user: GiteaUser, head: string): Promise<number> =>
    (await user.api(`POST ${path}/pulls`, { base: "main", head, title: head })).number;

  return {
    ...repository,
    site,
    bot,
    writer,
    stranger,
    prefix,
    serve,
    deliverTo,
    comments,
    comment,
    statuses,
    open,
  };
}

/** Writes or, with `null`, removes one file of any repository. Gives the commit. */
export async function change(
  user: GiteaUser,
  path: string,
  branch: string,
  file: string,
  text: string | null,
) {
  const { sha } = await user.api(`GET ${path}/contents/${file}?ref=${branch}`);
  const content = text === null ? undefined : btoa(text);
  const { commit } = await user.api(`${content ? "PUT" : "DELETE"} ${path}/contents/${file}`, {
    branch,
    sha,
    content,
  });
  return String(commit.sha);
}
