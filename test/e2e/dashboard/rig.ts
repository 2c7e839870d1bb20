import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { beforeAll, beforeEach, expect, onTestFinished } from "vitest";
import { chromiumPath, launchChromium } from "../../../bench/browser.ts";
import { stringifyJson } from "../../../src/model/json.ts";
import { gitRepository, kubectlGet, uniqueName } from "../../support/index.ts";
import { testServer } from "../../support/server.ts";

const patienceMs = 30_000;
let browser: Browser;

/** One Chromium for the file's tests, which are skipped without it. */
export function useChromium() {
  beforeEach(({ skip }) => skip(!chromiumPath, "chromium is not on PATH"));
  if (!chromiumPath) return;
  beforeAll(async () => {
    browser = await launchChromium();
    return () => browser.close();
  });
}

/** A page in a profile of its own. Its test fails if a script throws, or if it asks another host for anything. */
export async function openPage(url: string, options: BrowserContextOptions = {}) {
  const context = await browser.newContext({ baseURL: url, ...options });
  context.setDefaultTimeout(patienceMs);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on(
    "console",
    (line) => /^(?!Framing).*Content Security Policy/.test(line.text()) && faults.push(line.text()),
  );
  page.on("request", (request) => {
    if (!new URL(request.url()).hostname.match(/^127\.0\.0\.1$|(^|\.)localhost$/)) faults.push(request.url());
  });
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  return page;
}

/** Waits for the visible text to pass. Runs of white space count as one space. */
export function textOf(locator: Locator) {
  const read = async () => (await locator.allInnerTexts()).join(" ").replace(/\s+/g, " ").trim();
  return expect.poll(read, { timeout: patienceMs });
}

export const button = (within: Page | Locator, name: string) =>
  within.getByRole("button", { name, exact: true });

export const laneRow = (page: Page, name: string) =>
  page.getByRole("row").filter({ has: page.getByRole("link", { name, exact: true }) });

/** A server with the apps `shop`, at `staging` and `production`, and `bank`, and a page for it. */
export async function dashboard(setup: Parameters<typeof testServer>[0] & { shop?: object } = {}) {
  const repository = await gitRepository();
  const stem = uniqueName("page");
  const namespace = (app: string, target: string) => `${stem}-${app}-${target}`;
  const app = (name: string, targets: string[]) => ({
    source: { git: repository.url, ref: "main", path: name },
    cluster: "sandbox",
    wait: false,
    targets: Object.fromEntries(targets.map((target) => [target, { namespace: namespace(name, target) }])),
  });
  const apps = {
    shop: { ...app("shop", ["staging", "production"]), ...setup.shop },
    bank: app("bank", ["production"]),
  };
  const rig = await testServer({ ...setup, config: { apps, ...setup.config } });

  /** Replaces an app's objects, and gives the commit's short id. */
  const commit = async (name: string, objects: object[], message?: string) => {
    const text = objects.map((object) => stringifyJson(object)).join("\n---\n");
    return (await repository.commit({ [`${name}/objects.yaml`]: text }, message)).slice(0, 8);
  };
  /** What shop's ConfigMap `settings` holds in the cluster. */
  const liveSettings = async (target: string) =>
    (await kubectlGet("configmap/settings", "--namespace", namespace("shop", target))).data;
  return { ...rig, apps, repository, namespace, commit, liveSettings, page: await openPage(rig.url) };
}
