import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { expect, onTestFinished, test } from "vitest";
import { sha256 } from "../../../src/model/digest.ts";
import { freePort } from "../../../src/sandbox/ports.ts";
import { setAhead } from "../../support/clock.ts";
import { gitea, useGitea } from "../../support/gitea.ts";
import { tempDirectory, towline } from "../../support/index.ts";
import { bearer } from "../../support/issuer.ts";
import { button, dashboard, textOf, useChromium } from "./rig.ts";

useChromium();
useGitea();

/** A page whose person has come back from Gitea to `path`. */
async function signedIn(path: string) {
  const provider = await gitea();
  const person = await provider.user();
  const organization = await provider.organization({ release: [person] });
  const port = await freePort();
  // Another site than Gitea's, as it would be, so that the rules for cookies apply.
  const own = `http://localhost:${port}`;
  const server = {
    listen: `127.0.0.1:${port}`,
    oidc: await provider.oidcClient(`${own}/auth/callback`),
    grants: [
      { group: organization, role: "viewer", apps: ["shop"] },
      { group: `${organization}:release`, role: "deployer", apps: ["shop"], targets: ["production"] },
    ],
  };
  const rig = await dashboard({ stages: [], config: { server } });
  const { page } = rig;
  await page.goto(own + path);
  await signInButton(page).click();
  await page.locator("[name=user_name]").fill(person.name);
  await page.locator("[name=password]").fill(person.password);
  await page.keyboard.press("Enter");
  await button(page, "Authorize Application").click();
  const name = `user:${person.name}`;
  await textOf(page.locator(".account")).toContain(name);
  return { ...rig, own, name };
}

const signInButton = (page: Page) => page.getByRole("button", { name: /^Sign in with 127\.0\.0\.1/ });

test("a person signs in through Gitea, acts under their name, and signs out everywhere", async () => {
  const { page, own, name, call, client } = await signedIn("/apps/shop/staging");
  await textOf(page.locator(".heading")).toBe("shop at staging");
  await page.goto(`${own}/apps/shop/production`);
  await textOf(page.locator(".heading")).toBe("shop at production Suspend Deploy");

  const home = await tempDirectory();
  const run = (...args: string[]) => towline([...args, "--server", own], { env: { TOWLINE_HOME: home } });
  const login = run("login", "--no-browser");
  onTestFinished(() => void login.kill());
  let printed = "";
  login.stderr.on("data", (chunk) => (printed += chunk));
  await expect.poll(() => printed, { timeout: 60_000 }).toMatch(/challenge=\w{64}/);
  const start = new URL(/http\S+/.exec(printed)?.[0] ?? "");
  const second = await page.context().newPage();
  await second.goto(`http://127.0.0.1:${start.searchParams.get("port")}/callback?code=x&state=x`);
  await textOf(second.locator("body")).toContain("This is not the sign-in");
  await second.goto(start.href);
  await textOf(second.locator("body")).toContain(`signed in as ${name}`);
  expect(await login).toMatchObject({ exitCode: 0, stdout: expect.stringContaining(name) });

  const file = join(home, "logins", ...(await readdir(join(home, "logins"))));
  expect((await stat(file)).mode & 0o777).toBe(0o600);
  const headers = bearer(JSON.parse(await readFile(file, "utf8")).token);
  expect((await run("deploy", "shop", "--target", "production", "--detach")).exitCode).toBe(0);
  expect(await client.list({})).toMatchObject([{ trigger: { by: name } }]);
  expect((await run("logout")).stdout).toContain("Signed out");
  expect((await call("GET /api/v1/me", { headers })).status).toBe(401);

  await second.goto(own);
  await textOf(second.getByRole("status")).toBe("Live");
  const cookies = await page.context().cookies(own);
  expect(cookies).toMatchObject([{ name: "towline-session", httpOnly: true, sameSite: "Strict" }]);
  await button(second, "Sign out").click();
  await signInButton(page).waitFor();
  expect(await page.getByLabel("Token").count()).toBe(0);
  await page.context().addCookies(cookies);
  expect((await page.goto(own))?.status()).toBe(401);
  await signInButton(page).waitFor();
});

test("a wrong, reused or expired code, state or token signs no one in", async () => {
  const { page, own, name, call } = await signedIn("/");
  const context = page.context();
  const hop = async (url: string | URL) =>
    new URL((await page.request.get(`${url}`, { maxRedirects: 0 })).headers().location ?? "");
  /** Goes to Gitea, and gives the address that it sends the browser back to. */
  const begin = async (query = "") => hop(await hop(`${own}/auth/login${query}`));
  const changed = (url: URL, key: string, value: string | null) => {
    const copy = new URL(url);
    copy.searchParams.set(key, value ?? "");
    return copy;
  };
  const refused = async (url: URL, message: string) => {
    await page.goto(url.href);
    await textOf(page.getByRole("alert")).toContain(message);
    expect((await context.cookies(own)).map(({ name }) => name)).not.toContain("towline-session");
  };
  const forget = () => context.clearCookies({ name: "towline-session" });

  let restore = setAhead(Date, 12 * 3_600_000);
  await page.reload();
  await signInButton(page).waitFor();
  restore();
  await context.addCookies([{ name: "towline-session", value: `tws_${"x".repeat(43)}`, url: own }]);
  expect((await page.reload())?.status()).toBe(401);
  await forget();

  const authorize = await hop(`${own}/auth/login`);
  const attemptCookies = await context.cookies(`${own}/auth/callback`);
  const used = await hop(authorize);
  await refused(changed(used, "state", "wrong"), "did not begin that sign-in");
  await page.goto(used.href);
  await textOf(page.locator(".account")).toContain(name);
  await forget();
  await refused(used, "did not begin that sign-in");
  await context.addCookies(attemptCookies);
  await refused(used, "The provider refused");
  await context.addCookies(attemptCookies);
  await refused(await hop(authorize), "used already");

  await refused(changed(await begin(), "code", "wrong"), "The provider refused");
  const ofAnotherAttempt = (await begin()).searchParams.get("code");
  await refused(changed(await begin(), "code", ofAnotherAttempt), "The provider refused");
  const late = await begin();
  restore = setAhead(Date, 10 * 60_000);
  await refused(late, "took too long");
  restore();
  // Gitea's ID tokens last an hour.
  restore = setAhead(Date, 2 * 3_600_000);
  await refused(await begin(), '"exp"');
  restore();

  const command = new URLSearchParams({
    port: "4321",
    state: sha256("state"),
    challenge: sha256("verifier"),
  });
  const code = (await hop(await begin(`?${command}`))).searchParams.get("code");
  const redeem = async () =>
    (await call("POST /api/v1/login", { body: { code, verifier: "verifier" } })).status;
  restore = setAhead(Date, 60_000);
  expect(await redeem()).toBe(401);
  restore();
  expect([await redeem(), await redeem()]).toEqual([200, 401]);
});
