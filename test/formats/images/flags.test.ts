import { expect, test } from "vitest";
import { parseFixedImage, readBuildArtifacts, readFixedImages } from "../../../src/formats/images/flags.ts";
import { UsageError } from "../../../src/model/errors.ts";

test.each([
  ["nginx=nginx:1.25", { image: "nginx" }],
  ["nginx:prod=nginx:1.25", { image: "nginx", namespace: "prod" }],
  ["nginx::Deployment/web=nginx:1.25", { image: "nginx", deployment: "Deployment/web" }],
  [
    "nginx:prod:Deployment/web:app=nginx:1.25",
    { image: "nginx", namespace: "prod", deployment: "Deployment/web", container: "app" },
  ],
  ["reg.test:5443/shop/api:prod=nginx:1.25", { image: "reg.test:5443/shop/api", namespace: "prod" }],
])("reads -F %s", (text, fields) => {
  expect(parseFixedImage(text)).toStrictEqual({ ...fields, resultImage: "nginx:1.25" });
});

test.each(["nginx", "nginx=", "=nginx", "a=b=c", "a:b:c:d:e=f"])("refuses -F %s", (text) => {
  expect(() => parseFixedImage(text)).toThrow(UsageError);
});

test.each([
  "images:\n- {image: a, resultImage: 'a:1'}\n",
  "\ufeff---\r\nimages:\r\n- image: a\r\n  resultImage: a:1\r\n---\r\n",
  '{"images": [{"image": "a", "resultImage": "a:1", "deployTags": ["web"], "reason": "fixed"}]}',
])("reads the fixed images in %j", (text) => {
  expect(readFixedImages(Buffer.from(text), "f.yaml")).toEqual([{ image: "a", resultImage: "a:1" }]);
});

test.each([
  ["", "f.yaml is empty"],
  ["images: [", "f.yaml:"],
  ["images: [{image: a}]", "f.yaml: images[0].resultImage"],
  ["images: [{image: a, resultImage: b, contaner: c}]", 'f.yaml: images[0]: Unrecognized key: "contaner"'],
  ['{"builds": []}', "Expected images:"],
])("refuses the fixed images in %j", (text, message) => {
  const read = () => readFixedImages(Buffer.from(text), "f.yaml");
  expect(read).toThrow(UsageError);
  expect(read).toThrow(message);
});

test("reads Skaffold's build artifacts, also when it built nothing", () => {
  const builds = [{ imageName: "app", tag: "reg.example/app:v2" }];
  expect(readBuildArtifacts(Buffer.from(JSON.stringify({ builds })), "b.json")).toEqual(builds);
  expect(readBuildArtifacts(Buffer.from('{"builds":null}'), "b.json")).toEqual([]);
});
