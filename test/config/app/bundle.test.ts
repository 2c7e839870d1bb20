import { expect, test } from "vitest";
import { parseConfig } from "../../../src/config/load.ts";

const image = "registry.example.com/bundle:v1";

function install(base: object, override: object = {}) {
  const app = { source: { dir: "/app" }, installs: [base], targets: { a: { installs: { shop: override } } } };
  return parseConfig({ clusters: { a: {} }, apps: { shop: app } }, "/").apps.get("shop")?.[0]?.installs[0];
}

test("a bundle's image is its install's source", () => {
  expect(install({ bundle: { image } })).toEqual({
    name: "shop",
    source: { kind: "oci", url: `oci://${image}`, path: "." },
    recipe: { kind: "bundle", path: ".", watchNamespaces: [] },
  });
});

test("a target's image or path displaces the app's, and keeps its other options", () => {
  const watchNamespaces = ["shop"];
  const source = { git: "https://git.example.com/a.git", path: "deploy" };
  expect(install({ source, bundle: { path: "v1", watchNamespaces } }, { bundle: { image } })).toMatchObject({
    source: { kind: "oci", path: "." },
    recipe: { path: ".", watchNamespaces },
  });
  expect(install({ bundle: { image, watchNamespaces } }, { bundle: { path: "v2" } })).toEqual({
    name: "shop",
    recipe: { kind: "bundle", path: "v2", watchNamespaces },
  });
});

test.each([
  [{ bundle: { image, path: "a" } }, "has both path and image"],
  [{ bundle: { image }, source: { dir: "a" } }, "has both a source and a bundle image"],
  [{ bundle: { image: "Not an image" } }, "must be an image"],
  [{ bundle: { watchNamespaces: ["a,b"] } }, "is not a valid namespace"],
])("refuses %j", (setting, message) => {
  expect(() => install(setting)).toThrow(message);
});
