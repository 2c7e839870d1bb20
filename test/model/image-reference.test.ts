import { expect, test } from "vitest";
import { parseImageReference } from "../../src/model/image-reference.ts";

const digest = `sha256:${"a".repeat(64)}`;

test.each([
  ["nginx", "docker.io/library/nginx", undefined, undefined],
  ["docker.io/nginx:1.25", "docker.io/library/nginx", "1.25", undefined],
  ["index.docker.io/library/nginx", "docker.io/library/nginx", undefined, undefined],
  ["acme/web:v1", "docker.io/acme/web", "v1", undefined],
  ["localhost/web", "localhost/web", undefined, undefined],
  ["localhost:5000", "docker.io/library/localhost", "5000", undefined],
  ["reg.example.test:5443/shop/api", "reg.example.test:5443/shop/api", undefined, undefined],
  [`Reg.Example.test:5443/shop/api:2.0@${digest}`, "reg.example.test:5443/shop/api", "2.0", digest],
  [`[::1]:5000/a__b@${digest}`, "[::1]:5000/a__b", undefined, digest],
])("%s is in %s", (text, id, tag, digest) => {
  expect(parseImageReference(text)).toMatchObject({ repository: { id }, tag, digest });
});

test.each([
  "",
  "Nginx",
  "nginx:",
  "a b",
  "a/../b",
  "a//b",
  "ko://app",
  "a:b?c",
  "a@sha256:1",
  "u@h.test/a",
  "h.test:99999/a",
  "1.2.3.4.5/a",
  "a".repeat(256),
])("%j is no image", (text) => {
  expect(parseImageReference(text)).toBeUndefined();
});
