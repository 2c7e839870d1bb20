import { createRequire } from "node:module";
import { expect, test } from "vitest";
import { Delivery } from "../../src/server/webhooks/delivery.ts";
import { senders } from "../../src/server/webhooks/senders.ts";

const delivery = (payload: object, headers = {}) =>
  new Delivery(headers, "/", Buffer.from(JSON.stringify(payload)));

test("reads each of GitHub's examples of a pull request's event", () => {
  const actions = {
    ...{ opened: "opened", reopened: "opened", synchronize: "pushed", closed: "closed" },
    ...{ labeled: "relabelled", unlabeled: "relabelled", edited: "edited" },
    ...{ ready_for_review: "edited", converted_to_draft: "edited" },
  };
  const events = createRequire(import.meta.url)("@octokit/webhooks-examples");
  const { examples } = events.find(({ name }) => name === "pull_request");
  expect(examples.map(({ action }) => action)).toEqual(
    expect.arrayContaining(["labeled", "synchronize", "assigned"]),
  );
  for (const payload of examples) {
    const { action, number, repository, sender, label, pull_request } = payload;
    const event = {
      ...{ urls: expect.arrayContaining([repository.clone_url]), number, action: actions[action] },
      ...{ sender: sender.login, head: pull_request.head.sha },
      addedLabels: { labeled: [label?.name], unlabeled: [] }[action],
    };
    expect(senders.github.read(delivery(payload, { "x-github-event": "pull_request" }))).toEqual(
      actions[action]
        ? { kind: "pull-request", event }
        : { kind: "ignored", reason: expect.stringContaining(action) },
    );
  }
});

const labels = (previous: string[], current: string[]) => ({
  labels: { previous: previous.map((title) => ({ title })), current: current.map((title) => ({ title })) },
});

test.each([
  [{ action: "open" }, labels([], ["a"]), { action: "opened" }],
  [{ action: "update" }, labels(["a", "b"], ["a", "c"]), { action: "relabelled", addedLabels: ["c"] }],
  [{ action: "update", oldrev: "1" }, labels([], ["a"]), { action: "pushed" }],
  [{ action: "update" }, {}, { action: "edited" }],
  [{ action: "merge" }, undefined, { action: "closed" }],
  [{ action: "approved" }, {}, undefined],
  [{}, {}, undefined],
])("reads GitLab's %j with %j", (attributes, changes, expected) => {
  const url = "https://git.test/acme/shop.git";
  const notice = senders.gitlab.read(
    delivery({
      ...{ object_kind: "merge_request", user: { username: "dev" }, project: { git_http_url: url }, changes },
      object_attributes: { id: 99, iid: 7, last_commit: { id: "2" }, ...attributes },
    }),
  );
  const event = { urls: [url], number: 7, sender: "dev", head: "2", ...expected };
  expect(notice).toEqual(
    expected ? { kind: "pull-request", event } : expect.objectContaining({ kind: "ignored" }),
  );
});

test("names the field that a delivery lacks", () => {
  const read = () => senders.gitea.read(delivery({ action: "opened" }, { "x-gitea-event": "pull_request" }));
  expect(read).toThrow(/^number: /);
});
