import { expect, test } from "vitest";
import { describeOwner } from "../../../src/inventory/signature.ts";
import { withoutOtherApps } from "../../../src/server/auth/other-apps.ts";

const ci = {
  name: "ci",
  groups: [],
  grants: [{ role: "deployer" as const, apps: ["shop*"], targets: ["staging"] }],
};
const told = (message: string) => withoutOtherApps(ci, { warnings: [message] }).warnings[0];

test.for([
  [`it now belongs to ${describeOwner("money/bank")}`, "it now belongs to another app"],
  [
    `it belongs to ${describeOwner("live/shop/production")}. Deploy`,
    "it belongs to another target of shop. Deploy",
  ],
  ["it belongs to the app ban…", "it belongs to another app…"],
  ["the app shop-api and bank has it too", "another app has it too"],
  ["CRD x: the app bank has deployed it with", "CRD x: another app has deployed it with"],
  [
    "Waited 5s for bank to finish its deploy on main",
    "Waited 5s for another app to finish its deploy on main",
  ],
  [
    "ConfigMap money/towline.bank would be deleted with it",
    "an object that is still in use would be deleted with it",
  ],
])("rewords %s", ([message = "", reworded]) => {
  expect(told(message)).toBe(reworded);
});

test.for([
  `it belongs to ${describeOwner("test/shop-api/staging")}.`,
  "the app has prune: false",
  "shop-api to be deployed on main",
])("keeps %s", (message) => {
  expect(told(message)).toBe(message);
});
