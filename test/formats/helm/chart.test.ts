import { expect, test } from "vitest";
import { readIndex } from "../../../src/formats/helm/chart-index.ts";
import { chooseVersion } from "../../../src/formats/helm/chart-versions.ts";
import { readHelmignore } from "../../../src/formats/helm/helmignore.ts";

const versions = [
  "0.9.0",
  "1.2.0",
  "1.2.5",
  "1.4.0+b7",
  "v1.10.0",
  "2.0.0-rc.1",
  "2.0.0",
  "2.1.0-rc.1",
  "sha256-a.sig",
];

test.each([
  [undefined, "2.0.0"],
  ["1.2", "1.2.5"],
  ["^1", "v1.10.0"],
  ["~> 1.2", "1.2.5"],
  ["1.10.0", "v1.10.0"],
  ["1.4.0", "1.4.0+b7"],
  [">= 1.2, < 1.4", "1.2.5"],
  ["=>1.2 =<1.2.5 !=1.2.5", "1.2.0"],
  ["!=2.x", "v1.10.0"],
  ["1.2.0 - 1.4", "1.4.0+b7"],
  ["0.x || 1.2.x", "1.2.5"],
  [">=1.0.0-0", "2.1.0-rc.1"],
  ["2.0.0-rc.1", "2.0.0-rc.1"],
])("the range %s chooses %s", (range, chosen) => {
  expect(chooseVersion(versions, range, "web")).toBe(chosen);
});

test("an unknown version lists the nearest", () => {
  expect(() => chooseVersion(versions, "1.5.0", "web")).toThrow(
    "web has no version 1.5.0. The nearest are: 1.2.0, 1.2.5, 1.4.0+b7, v1.10.0, 2.0.0-rc.1.",
  );
  expect(() => chooseVersion(versions, "newest", "web")).toThrow("neither a version nor a range");
});

const index = `apiVersion: v1
entries:
  cache:
  - {version: 9.0.0, urls: [cache.tgz]}
  web:
  - description: |
      cache:
    digest: AB
    urls:
    - web.tgz
    version: 1.0.0
  - {version: 0.1.0, urls: []}
  worker:
    - {version: 8.0.0, urls: [worker.tgz]}
generated: "2031-04-05T00:00:00Z"
`;

test.each([
  ["Helm's layout", index],
  ["a byte-order mark and CRLF", `\ufeff${index.replaceAll("\n", "\r\n")}`],
  [
    "JSON",
    JSON.stringify({ entries: { web: [{ version: "1.0.0", urls: ["web.tgz"], digest: "ab" }] } }, null, 2),
  ],
  [
    "aliases",
    "entries:\n  a:\n  - urls: &u [web.tgz]\n  web:\n  - version: 1.0.0\n    digest: ab\n    urls: *u\n",
  ],
])("reads an index with %s", (_, text) => {
  expect(readIndex(Buffer.from(text), "web", "index.yaml")).toEqual([
    { version: "1.0.0", url: "web.tgz", digest: "sha256:ab" },
  ]);
});

test("an index that lacks the chart names the nearest, and a page is no index", () => {
  expect(() => readIndex(Buffer.from(index), "cahce", "index.yaml")).toThrow('Did you mean "cache"?');
  expect(() => readIndex(Buffer.from("<html></html>"), "web", "index.yaml")).toThrow("is not the index");
});

test(".helmignore matches names anywhere, paths from the root, and directories by a final slash", () => {
  const ignores = readHelmignore(
    Buffer.from("\ufeff*.bak\r\n# x\r\n/top\r\ndocs/\r\nci/[a-c]?.yaml\r\n"),
    "f",
  );
  const files = ["a/b.bak", "top", "a/top", "docs", "ci/b1.yaml", "ci/d1.yaml", "templates/.swp", "bak"];
  expect(files.filter((path) => !ignores(path, false))).toEqual(["a/top", "docs", "ci/d1.yaml", "bak"]);
  expect(ignores("a/docs", true)).toBe(true);
  expect(() => readHelmignore(Buffer.from("a\n**/b"), "f")).toThrow("f:2");
});
