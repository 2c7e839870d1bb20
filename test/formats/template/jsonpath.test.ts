import { join } from "node:path";
import { execa } from "execa";
import { expect, it } from "vitest";
import { Search } from "../../../src/formats/template/jsonpath.ts";
import { parseJsonPath } from "../../../src/formats/template/jsonpath-syntax.ts";
import { tempDirectory } from "../../support/files.ts";

const object = {
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name: "x", labels: { "app.kubernetes.io/name": "web" } },
  m: { "a-b": 2, c: { d: 3 } },
  l: [
    { k: "a", v: 1, t: true, f: 0.5 },
    { k: "b", v: 2, t: false, f: 1.5, only: { deep: "x" } },
    { k: "c d", v: 3, t: false, f: 2.5, z: null },
  ],
  e: [],
};
const find = (path: string) =>
  new Search(() => {}).all(parseJsonPath(path), object).map(({ value }) => value);

const paths = [
  ...[".m", "$.kind", "@.kind", ".m.a-b", ".m['a-b','c']", ".m.c.*", "..d", ".l..deep", '"a\\n"', ".e[*]"],
  ...[".metadata.labels.app\\.kubernetes\\.io/name", ".metadata.labels['app\\.kubernetes\\.io/name']"],
  ...["0", "-1", "*", "2,0", "1:", ":2", "-2:", "0:-1", "::2", "1:1"].map((index) => `.l[${index}].k`),
  ...['@.k=="b"', "@.k == 'c d'", '@.k!="a"', '@.k<"b"', "@.v>1", "@.v>=3", "@.v<=1", "@.f<1.5", "@.v==@.v"]
    .concat(["@.t==true", "@.t", "@.z", '@.only.deep=="x"', '@.k=="none"'])
    .map((filter) => `.l[?(${filter})].k`),
];

it("finds what kubectl finds", async () => {
  const file = join(await tempDirectory({ "object.json": JSON.stringify(object) }), "object.json");
  // As JSON, each path prints one list.
  const output = `--output=jsonpath-as-json=${paths.map((path) => `{${path}}`).join("")}`;
  const { stdout } = await execa("kubectl", [
    "patch",
    "--local",
    "-f",
    file,
    "--type=merge",
    "-p={}",
    output,
  ]);
  const expected = JSON.parse(`[${stdout.replace(/\n(?=\[)/g, ",")}]`);
  expect(paths.map((path) => [path, find(path)])).toEqual(
    paths.map((path, index) => [path, expected[index]]),
  );
});

it("takes a key in quotes as it is written", () => {
  expect(find('metadata.labels["app.kubernetes.io/name"]')).toEqual(["web"]);
});

it.each([
  ["l[5]", "l[5] is not found. l is a list of 3."],
  ["l[", "at character 3, expected an index"],
  ["l[::0]", 'expected "]"'],
  ["m.", "expected a key"],
  ['l[?(@.v==1 && @.k=="a")]', "a filter holds one comparison"],
  ["l[?(@.k==a)]", "text in quotes"],
  ["l[?(@.only==1)]", "cannot compare a map"],
  ["l[?(@.*==1)]", "one value at a time"],
])("refuses %s", (path, message) => {
  expect(() => find(path)).toThrow(message);
});
