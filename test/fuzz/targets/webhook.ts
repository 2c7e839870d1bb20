import assert from "node:assert/strict";
import { withoutUserInfo } from "../../../src/formats/git-url.ts";
import { repositoryKey } from "../../../src/formats/repository-key.ts";
import { HttpError } from "../../../src/server/errors.ts";
import { Delivery } from "../../../src/server/webhooks/delivery.ts";
import { senders } from "../../../src/server/webhooks/senders.ts";
import type { Random } from "../random.ts";
import { awkward, type Target, words } from "../target.ts";

const [url, ssh] = ["https://git.example/team/shop.git", "git@git.example:team/shop.git"];
const [ref, after] = ["refs/heads/main", "1".repeat(40)];
const image = "registry.example/team/shop";
const push = { ref, after, repository: { clone_url: url, ssh_url: ssh, default_branch: "main" } };
const pushed = { target: { repository: "team/shop", tag: "1", url }, request: { host: "registry.example" } };
const resources = [{ resource_url: `${image}:1` }];

/** For each sender, the events that it reads: the name in their header, and their body. */
const events: Record<string, [name: string, body: object][]> = {
  github: [
    ["push", push],
    ["package", { package: { package_version: { package_url: `${image}:1` } } }],
  ],
  gitlab: [
    ["Push Hook", { object_kind: "push", ref, after, project: { git_http_url: url, git_ssh_url: ssh } }],
  ],
  gitea: [["push", push]],
  bitbucket: [
    [
      "repo:push",
      {
        repository: { links: { html: { href: url } } },
        push: { changes: [{ new: { type: "tag", name: "1" } }] },
      },
    ],
    [
      "repo:refs_changed",
      { repository: { links: { clone: [{ href: ssh }] } }, changes: [{ ref: { id: ref }, type: "ADD" }] },
    ],
  ],
  azuredevops: [
    [
      "",
      {
        eventType: "git.push",
        resource: {
          refUpdates: [{ name: ref, newObjectId: after }],
          repository: {
            remoteUrl: "https://me@dev.azure.com/a/b/_git/c",
            sshUrl: "git@ssh.dev.azure.com:v3/a/b/c",
            defaultBranch: ref,
          },
        },
      },
    ],
  ],
  registry: [["", { events: [{ action: "push", ...pushed }] }]],
  harbor: [
    ["", { type: "PUSH_ARTIFACT", event_data: { resources } }],
    ["", { type: "harbor.artifact.pushed", data: { resources } }],
  ],
  dockerhub: [["", { push_data: { tag: "1" }, repository: { repo_name: "team/shop" } }]],
  acr: [["", { action: "push", ...pushed }]],
  quay: [["", { docker_url: image, updated_tags: ["1", "latest"] }]],
};
assert.deepEqual(
  Object.keys(events).sort(),
  Object.keys(senders).sort(),
  "each sender needs its events here",
);

const pieces = words("/ : @ . .. - a A 0 [ %2e %zz .git _git :// @sha256: refs/ 0000");
const proofs = [
  "Bearer a",
  "Basic YTpi",
  "sha256=00",
  "v1,AA== v1,",
  "%zz",
  ...awkward.filter((text) => !/\n/.test(text)),
];

/** The value with a few of its parts changed, left out or grown, up to about `bytes` each. */
function varied(value, bytes: number, random: Random) {
  if (random.oneIn(25)) return random.pick([undefined, null, 0, true, "", [], {}, [value], { value }]);
  if (typeof value === "string") {
    if (!random.oneIn(4)) return value;
    const [at, piece] = [random.below(value.length + 1), random.text([...pieces, ...awkward], 2) || "a"];
    return value.slice(0, at) + piece.repeat(random.size(bytes / piece.length + 1)) + value.slice(at);
  }
  if (!Array.isArray(value))
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, varied(item, bytes, random)]));
  const item = random.oneIn(5) ? random.pick([0, {}, ""]) : varied(value[0], 8, random);
  return Array(random.size(bytes / (JSON.stringify([item]).length - 1) + 1)).fill(item);
}

function generate(random: Random, maxBytes: number) {
  const name = random.pick(Object.keys(senders));
  const [event, body] = random.pick(events[name]);
  const bytes = random.oneIn(200) ? Math.min(maxBytes, senders[name].maxBytes) : 8;
  const json = JSON.stringify(varied(body, bytes, random)) ?? "";
  const [type, text] = random.oneIn(8)
    ? ["application/x-www-form-urlencoded", String(new URLSearchParams({ payload: json }))]
    : ["application/json", json];
  return [name, event, type, random.pick(proofs), text].join("\n");
}

/** An input's lines are the sender, the event, the content type, the proof, and then the body. */
export const target: Target = {
  generate,
  tokens: [...words('{ } [ ] " : , \\ \\u \\ud800 null {"a": "__proto__": payload= & +'), ...pieces],
  maxBytes: 25 * 2 ** 20,
  quickInputs: 500,
  run(input) {
    const lines = input.toString("latin1").split("\n", 4);
    const [name, event, type, proof] = lines;
    const body = input.subarray(lines.join("\n").length + 1);
    // The server has refused these before a sender is asked.
    if (!Object.hasOwn(senders, name) || body.length > senders[name].maxBytes) return;
    if (input.length - body.length > 16_384) return;
    const header = (_, key: string) =>
      key === "content-type" ? type : key.includes("event") ? event : proof;
    const delivery = new Delivery(new Proxy({}, { get: header }), `/webhooks/${name}?token=${proof}`, body);
    assert.equal(senders[name].verify(delivery, "whsec_bm90IHRoZSBwcm9vZg=="), false);
    const notice = senders[name].read(delivery);
    for (const url of notice.kind === "git" ? notice.push.urls : []) {
      repositoryKey(url);
      withoutUserInfo(url);
    }
  },
  isRefusal: (error) => error instanceof HttpError && error.status === 400,
};
