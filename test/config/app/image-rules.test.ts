import { expect, test } from "vitest";
import { parseConfig } from "../../../src/config/load.ts";

test.each([
  [{ image: "web", filter: "newest()" }, "filter: is not a valid filter: newest() is an unknown filter"],
  [{ image: "web:1" }, "image: must name a repository"],
  [{ image: "acme/Web" }, "image: must name a repository"],
])("refuses the rule %j when the config is loaded", (rule, message) => {
  const apps = { shop: { source: { dir: "." }, images: [rule] } };
  expect(() => parseConfig({ apps }, process.cwd())).toThrow(message);
});
