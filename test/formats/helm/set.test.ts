import { execa } from "execa";
import fc from "fast-check";
import { expect, test } from "vitest";
import { formatSetPath, parseSet } from "../../../src/formats/helm/set.ts";
import { parseJson, valueAt } from "../../../src/model/json.ts";
import { tempDirectory } from "../../support/files.ts";

async function helmReads(text: string) {
  const chart = await tempDirectory({
    "Chart.yaml": "{apiVersion: v2, name: c, version: 1.0.0}",
    "templates/a.yaml": "values: {{ toJson .Values | b64enc }}",
  });
  const { stdout } = await execa("helm", ["template", chart, `--set=${text}`]);
  return parseJson(Buffer.from(stdout.split("values: ")[1] ?? "", "base64").toString());
}

test.each([
  "a.b=1,c={x,2,null},d[0]=true,e=,f=b=c,g={},",
  "a=-01,b=+5,c=007,d=0,e=99999999999999999999,f=1.5,g=TRUE,h=9007199254740993",
  "a[2]=x,b[0][1].c=2,d[0]={x,y},a[0]=y,e={x}f=1",
  String.raw`a\.b=x\,y\\,c={p\,q,r\}},d=é z`,
])("reads %s as Helm does", async (text) => {
  expect(parseSet(text)).toEqual(await helmReads(text));
});

test.each(["a", "a=1,b", "a.=1", "a={x", "a=1,a.b=2", "a[x]=1", "a=1,,b=2", "a[70000]=1"])(
  "refuses %s, as Helm does",
  async (text) => {
    expect(() => parseSet(text)).toThrow();
    await expect(helmReads(text)).rejects.toThrow("--set");
  },
);

test("an error quotes no value", () => {
  expect(() => parseSet("password=tul,ip")).toThrow(/^Assignment 2 is not KEY=VALUE(?!.*\bip\b)/);
});

test("any path is read back", () => {
  const key = fc.string({ minLength: 1 });
  const path = fc.tuple(key, fc.array(fc.oneof(key, fc.nat(3)), { maxLength: 5 }));
  const isReadBack = ([first, rest]: [string, (string | number)[]]) =>
    valueAt(parseSet(`${formatSetPath([first, ...rest])}=7`), [first, ...rest]) === 7;
  fc.assert(fc.property(path, isReadBack), { seed: 5 });
});

test("refuses indexes that would fill the memory with nulls", () => {
  expect(parseSet("a[65536]=1").a).toHaveLength(65_537);
  const many = Array.from({ length: 50_000 }, (_, index) => `a${index}[65536]=1`).join();
  expect(() => parseSet(many)).toThrow("up to assignment 5 skip more than 262144 items");
});

test("reads as many keys and as long a value as the limit allows, and refuses more", () => {
  const many = Array.from({ length: 100_000 }, (_, index) => `a${index}=1`).join();
  expect(Object.keys(parseSet(many))).toHaveLength(100_000);
  expect(parseSet(`a=${"x".repeat(2 ** 20 - 2)}`).a).toHaveLength(2 ** 20 - 2);
  expect(() => parseSet(`a=${"x".repeat(2 ** 24)}`)).toThrow("past the limit of 1 MiB");
});

test("takes __proto__ for a key", () => {
  expect(JSON.stringify(parseSet("__proto__.a=1,__proto__.b=2"))).toBe('{"__proto__":{"a":1,"b":2}}');
});
