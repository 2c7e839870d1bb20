import { expect, test } from "vitest";
import { configMap } from "../../stages/apply/objects.ts";
import { testToken } from "../../support/server.ts";
import { button, dashboard, laneRow, openPage, textOf, useChromium } from "./rig.ts";

useChromium();

const settings = (colour: string) => configMap("settings", { colour });
const steps = (second: object = {}) => ({
  steps: [{ targets: ["staging"] }, { targets: ["production"], ...second }],
});
const tokens = [
  testToken("dev", { role: "deployer" }),
  testToken("lead", { role: "viewer" }),
  testToken("root", { role: "admin" }),
];
const pageOf = (url: string, name: string) =>
  openPage(url, { extraHTTPHeaders: { authorization: `Bearer ${name}-token` } });

test("a rollout is started, held, rejected, retried and approved from pages that are never reloaded", async () => {
  const rollout = steps({ approval: { by: ["dev", "lead"] } });
  const { url, commit, run, liveSettings } = await dashboard({ tokens, shop: { rollout } });
  const first = await commit("shop", [settings("red"), configMap("old", {})]);
  for (const target of ["staging", "production"]) await run({ app: "shop", target, override: "the first" });
  const second = await commit("shop", [settings("green")], "Go green");
  const [dev, lead] = await Promise.all([pageOf(url, "dev"), pageOf(url, "lead")]);
  const [dialog, answer] = [dev.getByRole("dialog"), lead.getByRole("dialog")];
  await Promise.all([dev.goto("/apps/shop/production"), lead.goto("/apps/shop")]);

  await button(dev, "Deploy").click();
  await textOf(dialog).toMatch(/order refuses this Revision \w+ has not been deployed to staging/);
  expect(await button(dialog, "Deploy").isDisabled()).toBe(true);
  await button(dialog, "Close").click();
  await dev.getByRole("heading").getByRole("link").click();
  await button(dev, "Deploy to all targets").click();
  await textOf(dialog).toMatch(/Step 1 staging Step 2 production .*\+ colour: green/);
  await button(dialog, "Start rollout").click();
  const drawn = dev.getByRole("list", { name: "Steps" });
  await textOf(drawn).toMatch(/^Step 1 Passed staging Step 2 Held .*Waiting for approval by dev or lead$/);

  await textOf(lead.getByRole("region", { name: "Releases" })).toMatch(
    new RegExp(`${second} Go green staging ${first} .*production$`),
  );
  await textOf(lead.locator(".badge")).toBe("1");
  expect(await dev.locator(".badge").count()).toBe(0);
  expect(await button(lead, "Deploy to all targets").count()).toBe(0);
  const review = async () => {
    await lead.getByRole("link", { name: /^Approvals/ }).click();
    await lead.getByRole("link", { name: "Review shop at production" }).click();
    await textOf(lead.getByRole("region", { name: "Planned changes" })).toMatch(
      /It deletes 1 object ConfigMap \S+\/old .*\+ colour: green/,
    );
  };
  await review();
  await button(lead, "Reject").click();
  expect(await button(answer, "Reject").isDisabled()).toBe(true);
  await lead.getByLabel("Reason").fill("not today");
  await button(answer, "Reject").click();
  await textOf(dev.locator("main")).toMatch(/Halted .*lead rejected these changes \(not today\)/);
  await lead.getByRole("link", { name: "Apps" }).click();
  await textOf(lead.locator(".tiles")).toContain("Failed 0 Halted 1 In progress 0");

  await button(dev, "Retry").click();
  await button(dialog, "Retry").click();
  await textOf(laneRow(lead, "shop at production")).toMatch(/Succeeded ?Needs approval [^R]*$/);
  await review();
  await button(lead, "Approve").click();
  await button(answer, "Approve").click();
  await textOf(dev.locator(".heading")).toBe("Rollout of shop Succeeded");
  expect(await liveSettings("production")).toEqual({ colour: "green" });
  await textOf(lead.locator(".badge")).toBe("");

  await lead.getByRole("link", { name: "Audit" }).click();
  await lead.getByLabel("Person").fill("lead");
  await textOf(lead.locator("tbody")).toMatch(/^lead Approve .* lead Reject .*not today(?!.* dev )/);
  await lead.getByLabel("Until").fill("2001-01-01T00:00");
  await textOf(lead.locator(".empty")).toContain("Nothing matches");
});

test("a freeze shows where it applies and yields only to an admin's override, and no held deploy hides a failure", async () => {
  const rig = await dashboard({ tokens, shop: { rollout: steps() } });
  const { url, commit, run, client, liveSettings } = rig;
  await commit("shop", [{ ...settings("red"), data: { "no good": "" } }]);
  await run({ app: "shop", target: "production", override: "the first" });
  await commit("shop", [settings("green")]);
  await run({ app: "shop", target: "staging", kind: "suspend" });
  const [member] = await client.submit({ app: "shop" });
  const [dev, root] = await Promise.all([pageOf(url, "dev"), pageOf(url, "root")]);
  const dialog = root.getByRole("dialog");
  await Promise.all([dev.goto("/"), root.goto(`/rollouts/${member?.rollout}`)]);
  await textOf(laneRow(dev, "shop at production")).toMatch(/Failed in apply ?Deploy waits .*no good/);
  await textOf(dev.locator(".tiles")).toContain("Failed 1 In progress 0 Held 2");
  await textOf(root.getByRole("list", { name: "Steps" })).toMatch(/Step 1 Held .*suspended by test/);
  await button(root, "Cancel").click();
  await button(dialog, "Cancel rollout").click();
  await textOf(dev.locator(".tiles")).toContain("Failed 1 In progress 0 Drifted");
  await textOf(root.locator(".heading")).toBe("Rollout of shop Cancelled Retry");

  await dev.getByRole("link", { name: "shop at production" }).click();
  await textOf(dev.locator(".heading .actions")).toBe("Suspend Deploy");
  await root.getByRole("link", { name: "Freezes" }).click();
  await button(root, "Set a freeze").click();
  await dialog.getByLabel("Targets").fill("prod*");
  await dialog.getByLabel("Apps").fill("shop");
  await dialog.getByLabel("Reason").fill("sale");
  await textOf(dialog).toContain("It covers shop/production.");
  await button(dialog, "Freeze").click();
  await textOf(dev.locator("main")).toMatch(
    /Frozen: shop at prod\* Set by root \(sale\)\. It ends in 1 h 5\d min/,
  );
  await textOf(dev.locator(".heading .actions")).toBe("Suspend");
  await root.goBack();
  await textOf(root.locator("main")).toMatch(
    /Cancelled Frozen: .*cannot be retried now. production is under the freeze/,
  );

  await root.goto("/apps/shop/production");
  await button(root, "Deploy with override").click();
  await textOf(dialog).toContain("+ colour: green");
  expect(await button(dialog, "Deploy").isDisabled()).toBe(true);
  await dialog.getByLabel(/^Override/).check();
  await dialog.getByLabel("Reason").fill("hotfix");
  await button(dialog, "Override and deploy").click();
  await textOf(root.locator("main")).toMatch(/at production Succeeded .*Frozen: .*root overrode .* hotfix/);
  expect(await liveSettings("production")).toEqual({ colour: "green" });

  await root.getByRole("link", { name: "Freezes" }).click();
  await button(root, "End").click();
  await button(dialog, "End freeze").click();
  await textOf(dev.locator(".heading .actions")).toBe("Suspend Deploy");
  expect(await dev.getByText("Frozen").count()).toBe(0);
});
