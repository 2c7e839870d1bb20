import { createHmac } from "node:crypto";
import { createRequire } from "node:module";
import { expect, test } from "vitest";
import { testServer } from "../support/server.ts";
import {
  allWebhooks,
  fromGitHub,
  gitHubPush,
  pushPayload,
  registryPush,
  type Sent,
  sign,
  webhookSecret,
} from "../support/webhooks.ts";
import { serverWith } from "./rig.ts";

// No worker runs in this file, so nothing ever asks these hosts.
const url = "https://git.example.test/team/shop.git";
const apps = {
  shop: { source: { git: url, ref: "main" } },
  till: { source: { git: "git@ssh.dev.azure.com:v3/team/Web%20Shop/till" } },
  web: {
    source: { git: `${url}-web` },
    images: ["registry.example.test/team/web", "ghcr.io/team/web", "team/web"].map((image) => ({ image })),
  },
};

async function idleServer(config = {}) {
  const rig = await serverWith(apps, { stages: [], config });
  const statusOf = async (sent: Sent) => (await rig.call(...sent)).status;
  return { ...rig, statusOf };
}

const [ref, after, zeros] = ["refs/heads/main", "1".repeat(40), "0".repeat(40)];
const form = (json: string) => `${new URLSearchParams({ payload: json })}`;
const asForm = { "content-type": "application/x-www-form-urlencoded" };
const post = (route: string, body: string, headers = {}): Sent => [
  `POST /webhooks/${route}`,
  { body, headers },
];
const signingToken = (secret: string) => `whsec_${btoa(secret)}`;
const gitLabPush = { object_kind: "push", ref, after, project: { git_http_url: url } };
const harborData = (name: string) => ({
  resources: [{ resource_url: `registry.example.test/team/${name}` }],
});
const gitHubPackage = (package_url: string) => ({ package_version: { package_url } });

/** How each sender wraps a payload. */
const send = {
  github: (json: string, secret: string, event = "push") => fromGitHub(event, json, secret),
  githubForm(json: string, secret: string): Sent {
    const [route, { body, headers }] = fromGitHub("push", form(json), secret);
    return [route, { body, headers: { ...headers, ...asForm } }];
  },
  gitlab: (json: string, secret: string) => post("gitlab", json, { "x-gitlab-token": secret }),
  gitlabSigned(json: string, secret: string) {
    const signature = createHmac("sha256", secret).update(`7.1700000000.${json}`).digest("base64");
    const stamp = { "webhook-id": "7", "webhook-timestamp": "1700000000" };
    return post("gitlab", json, { ...stamp, "webhook-signature": `v1,older v1,${signature}` });
  },
  gitea: (json: string, secret: string, event = "push") =>
    post("gitea", json, { "x-gitea-event": event, "x-gitea-signature": sign(json, secret) }),
  giteaForm: (json: string, secret: string) =>
    post("gitea", form(json), { ...send.gitea(json, secret)[1].headers, ...asForm }),
  bitbucket: (json: string, secret: string, event = "repo:push") =>
    post("bitbucket", json, { "x-event-key": event, "x-hub-signature": `sha256=${sign(json, secret)}` }),
  registry: (json: string, secret: string) => post("registry", json, registryPush("", "", secret)[1].headers),
  harbor: (json: string, secret: string) => post("harbor", json, { authorization: secret }),
  dockerhub: (json: string, secret: string) => post(`dockerhub?token=${secret}`, json),
  azuredevops: (json: string, secret: string) =>
    post("azuredevops", json, { authorization: `Basic ${btoa(`hooks:${secret}`)}` }),
  acr: (json: string, secret: string) => post("acr", json, { authorization: `Bearer ${secret}` }),
  quay: (json: string, secret: string) => post(`quay?token=${secret}`, json),
};

type Row = [sender: keyof typeof send, payload: object, outcome: string, event?: string];
const sent = ([sender, payload, , event]: Row, secret = webhookSecret): Sent =>
  send[sender](JSON.stringify({ note: "größer + 100% & more", ...payload }, null, 1), secret, event);

const cloud = (change: object | null) => ({
  repository: { links: { html: { href: url.replace(".git", "") } } },
  push: { changes: [{ new: null }, { new: change }] },
});
const dataCenter = (type: string) => ({
  repository: { links: { clone: [{ href: "ssh://git@git.example.test:7999/team/shop.git" }] } },
  changes: [{ ref: { id: ref }, type }],
});

const azurePush = (name: string, newObjectId = after) => ({
  eventType: "git.push",
  resource: {
    refUpdates: [{ name, oldObjectId: "2".repeat(40), newObjectId }],
    repository: {
      defaultBranch: "refs/heads/trunk",
      remoteUrl: "https://dev.azure.com/team/Web%20Shop/_git/till",
    },
  },
});
const acrPush = (tag?: string) => ({
  action: "push",
  target: { repository: "team/web", tag, digest: `sha256:${"a".repeat(64)}` },
  request: { host: "registry.example.test", method: "PUT" },
});
const quayRepository = { repository: "team/web", docker_url: "registry.example.test/team/web" };

/** The outcome is the app that is deployed. */
const pushes: Row[] = [
  ["github", pushPayload(url), "shop"],
  ["githubForm", pushPayload(url), "shop"],
  ["gitlab", gitLabPush, "shop"],
  ["gitlabSigned", gitLabPush, "shop"],
  ["gitea", pushPayload(url), "shop"],
  ["giteaForm", pushPayload(url), "shop"],
  ["bitbucket", cloud({ type: "branch", name: "main" }), "shop"],
  ["bitbucket", dataCenter("UPDATE"), "shop", "repo:refs_changed"],
  ["registry", registryPush("registry.example.test/team/web", "2")[1].body as object, "web"],
  ["harbor", { type: "PUSH_ARTIFACT", event_data: harborData("web:2") }, "web"],
  ["harbor", { type: "harbor.artifact.pushed", data: harborData("web:2") }, "web"],
  ["dockerhub", { push_data: { tag: "2" }, repository: { repo_name: "team/web" } }, "web"],
  ["github", { package: gitHubPackage("ghcr.io/Team/web:2") }, "web", "package"],
  ["github", { registry_package: gitHubPackage("ghcr.io/team/web:2") }, "web", "registry_package"],
  ["azuredevops", azurePush("refs/heads/trunk"), "till"],
  ["acr", acrPush("2"), "web"],
  ["quay", { ...quayRepository, updated_tags: ["2", "latest"] }, "web"],
];

/** The outcome is part of the reason. */
const nothings: Row[] = [
  ["github", {}, "ping", "ping"],
  ["github", {}, '"issues" deploys nothing', "issues"],
  ["github", pushPayload(url, { ref: "refs/heads/topic" }), "follows refs/heads/topic"],
  ["github", { package: gitHubPackage("ghcr.io/team/web:") }, "No tag", "package"],
  ["gitlab", { ...gitLabPush, after: zeros }, "deleted"],
  ["gitlab", { object_kind: "note" }, '"note" deploys nothing'],
  ["gitea", pushPayload(url, { after: zeros }), "deleted"],
  ["gitea", {}, '"delete" deploys nothing', "delete"],
  ["bitbucket", cloud(null), "deleted"],
  ["bitbucket", dataCenter("DELETE"), "deleted", "repo:refs_changed"],
  ["bitbucket", { test: true }, "ping", "diagnostics:ping"],
  ["registry", { events: [{ action: "pull", target: { repository: "team/web", tag: "2" } }] }, "No tag"],
  ["harbor", { type: "PUSH_ARTIFACT", event_data: harborData(`web@sha256:${"a".repeat(64)}`) }, "No tag"],
  ["harbor", { type: "DELETE_ARTIFACT" }, '"DELETE_ARTIFACT" deploys nothing'],
  ["dockerhub", { push_data: { tag: "2" }, repository: { repo_name: "team/db" } }, "docker.io/team/db"],
  ["azuredevops", azurePush("refs/heads/main"), "follows refs/heads/main"],
  ["azuredevops", azurePush("refs/heads/trunk", zeros), "deleted"],
  ["azuredevops", { eventType: "build.complete" }, '"build.complete" deploys nothing'],
  ["acr", { action: "ping" }, "ping"],
  ["acr", acrPush(), "No tag"],
  ["acr", { action: "chart_push", target: { repository: "repo" } }, '"chart_push" deploys nothing'],
  ["quay", { ...quayRepository, build_id: "7", docker_tags: ["2"] }, "No tag"],
];

test("each sender's push is queued, and its other deliveries are told why not", async () => {
  const routes = Object.keys(allWebhooks);
  const secret = ["the-one-before", webhookSecret, signingToken(webhookSecret)];
  const webhooks = Object.fromEntries(routes.map((name) => [name, { secret }]));
  const { call, submit } = await idleServer({ webhooks });
  await submit({ app: "web" });
  for (const row of pushes) {
    const { status, json } = await call(...sent(row));
    expect([status, json], row[0]).toMatchObject([202, { deploys: [{ app: row[2], state: "queued" }] }]);
  }
  for (const row of nothings) {
    const { status, json } = await call(...sent(row));
    expect([status, json], row[0]).toEqual([200, { deploys: [], reason: expect.stringContaining(row[2]) }]);
  }
});

test("a wrong proof is 401, a malformed body 400 and a large one 413, and none is queued", async () => {
  const { call, client, statusOf, logLines } = await idleServer();
  for (const row of pushes) {
    const [route, { body }] = sent(row);
    const unproven: Sent = [route.replace(/\?.*/, ""), { body }];
    const statuses = [sent(row, "another-secret"), sent(row, ""), unproven].map(statusOf);
    expect(await Promise.all(statuses), row[0]).toEqual([401, 401, 401]);
  }
  const [route, push] = gitHubPush(url);
  expect(await statusOf([route, { ...push, body: `${push.body} ` }])).toBe(401);

  for (const [sender, wrap] of Object.entries(send).filter(([name]) => name !== "gitlabSigned")) {
    for (const json of ["", "{", "null", "[]", "{}"])
      expect(await statusOf(wrap(json, webhookSecret)), `${sender} ${json}`).toBe(400);
  }
  expect((await call(...gitHubPush(url, { ref: 7 }))).json.error.field).toBe("ref");
  expect((await call(...fromGitHub("", {}))).json.error.field).toBe("X-GitHub-Event");

  const large = await call(...send.harbor(" ".repeat(2 ** 20 + 1), webhookSecret));
  expect([large.status, large.json.error.message]).toEqual([413, expect.stringContaining("1 MiB")]);
  expect(await client.list({})).toEqual([]);
  expect(logLines.join()).not.toMatch(/another-secret|only-for-webhook-tests/);
});

test("Azure DevOps may send a password with a colon, and is told to send the details", async () => {
  const { call } = await idleServer({ webhooks: { azuredevops: { secret: "a:b:c" } } });
  const { status, json } = await call(
    ...send.azuredevops('{"eventType": "git.push", "resource": {}}', "a:b:c"),
  );
  expect([status, json.error.message]).toEqual([400, expect.stringContaining('"Resource details to send"')]);
});

test("users of another host are sent to poll, by the route and by the config", async () => {
  const { status, json } = await (await idleServer()).call(...post("sourcehut", "{}"));
  expect([status, json.error.message]).toEqual([404, expect.stringMatching(/quay.*poll\.source/)]);
  await expect(idleServer({ webhooks: { sourcehut: { secret: "x" } } })).rejects.toThrow("poll.source");
});

test("GitHub's documented signature is accepted", async () => {
  const { call } = await idleServer({ webhooks: { github: { secret: "It's a Secret to Everybody" } } });
  const signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
  const headers = { "x-github-event": "ping", "x-hub-signature-256": signature };
  expect((await call(...post("github", "Hello, World!", headers))).status).toBe(200);
});

test("every example that GitHub publishes is answered with success", async () => {
  const events = createRequire(import.meta.url)("@octokit/webhooks-examples");
  const source = { git: "git@github.com:Codertocat/Hello-World.git" };
  const { call } = await serverWith({ hello: { source } }, { stages: [] });
  const statuses = new Set<number>();
  for (const { name, examples } of events) {
    for (const { status } of await Promise.all(examples.map((one) => call(...fromGitHub(name, one)))))
      statuses.add(status);
  }
  expect([...statuses].sort()).toEqual([200, 202]);
});

test("a route without a secret is off, and a blank secret stops the server from starting", async () => {
  const { statusOf } = await idleServer({ webhooks: {} });
  expect(await statusOf(fromGitHub("ping", {}, ""))).toBe(404);
  const config = { webhooks: { gitlab: { secret: " " } } };
  await expect(testServer({ stages: [], config })).rejects.toThrow("webhooks.gitlab.secret is empty");
});
