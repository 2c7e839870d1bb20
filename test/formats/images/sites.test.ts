import { expect, test } from "vitest";
import { findImageSites } from "../../../src/formats/images/sites.ts";

test("finds the containers of any kind, at any depth", () => {
  const pod = {
    initContainers: [{ name: "init", image: "a" }],
    containers: [{ name: "patch" }, { name: "app", image: "b", env: [{ name: "image", value: "c" }] }],
    ephemeralContainers: [{ image: "d" }],
  };
  expect(findImageSites({ kind: "Shop", spec: { image: "e", pools: [pod] } })).toEqual([
    { path: ["spec", "pools", 0, "initContainers", 0, "image"], container: "init", value: "a" },
    { path: ["spec", "pools", 0, "containers", 1, "image"], container: "app", value: "b" },
    { path: ["spec", "pools", 0, "ephemeralContainers", 0, "image"], container: "", value: "d" },
  ]);
});

test("takes neither a schema's default nor a ConfigMap's text for a container", () => {
  const schema = { default: { containers: [{ name: "app", image: "a" }] } };
  expect(findImageSites({ kind: "CustomResourceDefinition", spec: { schema } })).toEqual([]);
  expect(findImageSites({ kind: "ConfigMap", data: { image: "a", pod: "containers:\n- image: a" } })).toEqual(
    [],
  );
});

test("finds a placeholder in any string", () => {
  const value = "--image=XXXXXbegin_get_image_e30=_end_get_imageXXXXX";
  expect(findImageSites({ args: ["-v", value], env: { name: "IMAGE", value } })).toEqual([
    { path: ["args", 1], container: "", value },
    { path: ["env", "value"], container: "IMAGE", value },
  ]);
});
