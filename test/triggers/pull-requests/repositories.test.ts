import { expect, test } from "vitest";
import { parseConfig } from "../../../src/config/load.ts";
import { mergeContents } from "../../../src/pipeline/catalogue/merge.ts";
import { followedRepositories } from "../../../src/triggers/pull-requests/repositories.ts";

test("a team's app follows no repository outside its sources, even one that another app follows", () => {
  const app = (name: string) => ({
    source: { git: `https://git.example.com/${name}.git`, ref: "main" },
    cluster: "dev",
    pullRequests: { diff: true, preview: {} },
  });
  const apps = {
    "web-own": app("web/site"),
    "web-beside": app("bank/ledger"),
    "web-alone": app("bank/vault"),
    ledger: app("bank/ledger"),
  };
  const teams = { web: { apps: ["web-*"], sources: ["https://git.example.com/web/*"] } };
  const config = parseConfig({ clusters: { dev: {} }, teams, apps }, "/");
  const followers = [...followedRepositories(mergeContents(config), config)].map(
    ([key, { specs, previewed }]) => [key, specs.map(({ app }) => app), previewed.map(({ app }) => app)],
  );
  expect(followers).toEqual([
    ["git.example.com/web/site", ["web-own", "web-own"], ["web-own"]],
    ["git.example.com/bank/ledger", ["ledger", "ledger"], ["ledger"]],
  ]);
});
