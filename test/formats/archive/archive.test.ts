import { link, symlink } from "node:fs/promises";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { execa } from "execa";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readArchive, withinLoneDirectory } from "../../../src/formats/archive/archive.ts";
import { PermanentError } from "../../../src/model/errors.ts";
import { tempDirectory } from "../../support/files.ts";
import { tar, tgz } from "./tar.ts";

const limits = { bytes: 2 ** 20, files: 100 };

async function read(bytes: Buffer) {
  const files = await readArchive(bytes, "shop.tgz", limits);
  return Object.fromEntries([...files].map(([path, content]) => [path, content.toString()]));
}

test.each(["gnu", "pax"])("reads what tar packs as %s, with long names and links", async (format) => {
  const long = `${"ü".repeat(60)}/${"n".repeat(120)}.yaml`;
  const cwd = await tempDirectory({ "a/x.yaml": "x", empty: "", [long]: "long" });
  await symlink("a", join(cwd, "b"));
  await link(join(cwd, "a/x.yaml"), join(cwd, "hard"));
  const { stdout } = await execa("tar", ["-cz", `--format=${format}`, "."], { cwd, encoding: "buffer" });
  expect(await read(Buffer.from(stdout))).toEqual({
    "a/x.yaml": "x",
    "b/x.yaml": "x",
    hard: "x",
    empty: "",
    [long]: "long",
  });
});

test("reads an archive with no entry", async () => {
  expect(await read(tgz({}))).toEqual({});
});

test("follows links within the folder, and leaves out those that lead nowhere or in a circle", async () => {
  const archive = tar({
    "a/b/up": { link: "../../shared/./x" },
    "shared/x": "x",
    gone: { link: "nothing" },
    loop: { link: "loop" },
    "shared/self": { link: "." },
  });
  expect(await read(archive)).toEqual({ "a/b/up": "x", "shared/x": "x" });
});

test.each([
  [{ "../x": "" }, 'holds "../x", which escapes its folder'],
  [{ "a/../../x": "" }, "escapes its folder"],
  [{ "/x": "" }, "escapes its folder"],
  [{ "a\\..\\..\\x": "" }, "escapes its folder"],
  [{ x: { link: "/outside" } }, 'holds "x", a link to "/outside" outside its folder'],
  [{ "a/x": { link: "../.." } }, "outside its folder"],
  [{ "a/up": { link: ".." }, "a/x": { link: "up/.." } }, "outside its folder"],
  [{ x: { hardLink: "../y" } }, "outside its folder"],
  [{ x: { hardLink: "y" } }, "a link to the missing file"],
  [{ a: { link: "/outside" }, "a/x": "" }, "which is not a directory"],
  [{ a: { link: "/outside" }, "a/": null }, "outside its folder"],
])("refuses %j by name", async (entries, message) => {
  const refused = read(tgz(entries));
  await expect(refused).rejects.toThrow(PermanentError);
  await expect(refused).rejects.toThrow(/^shop\.tgz /);
  await expect(refused).rejects.toThrow(message);
});

test("refuses an archive that is cut short, wherever the cut is", async () => {
  const whole = tar({ a: "a".repeat(700), b: "b" });
  for (const length of [512, 900, 1536, 1700, 2048, 2560]) {
    await expect(read(whole.subarray(0, length))).rejects.toThrow("shop.tgz is cut short");
    await expect(read(gzipSync(whole.subarray(0, length)))).rejects.toThrow("shop.tgz is cut short");
  }
  const zipped = gzipSync(whole);
  for (let length = 2; length < zipped.length; length++)
    await expect(read(zipped.subarray(0, length))).rejects.toThrow("shop.tgz is cut short");
});

test.each([
  ["nothing", Buffer.alloc(0), "is not a tar or tar.gz archive"],
  ["a web page", Buffer.from("<html>".repeat(200)), "is not a tar or tar.gz archive"],
  ["a zipped file", gzipSync("kind: List"), "is not a tar or tar.gz archive"],
  ["two wrappings", gzipSync(tgz({ a: "" })), "is compressed twice"],
  ["zstd", Buffer.from("28b52ffd0000", "hex"), "is compressed with zstd"],
])("says what is wrong with %s", async (_, bytes, message) => {
  await expect(read(bytes)).rejects.toThrow(`shop.tgz ${message}`);
});

test("refuses what unpacks past the limits, copies for links included", async () => {
  const size = "shop.tgz unpacks past the limit of 1 MiB";
  expect(Object.keys(await read(tgz({ a: Buffer.alloc(2 ** 20) })))).toEqual(["a"]);
  await expect(read(tgz({ a: Buffer.alloc(2 ** 20 + 1) }))).rejects.toThrow(size);
  await expect(read(tgz({ a: Buffer.alloc(2 ** 24) }))).rejects.toThrow(size);
  await expect(read(tgz({ a: Buffer.alloc(2 ** 20), b: { link: "a" } }))).rejects.toThrow(size);

  const count = "shop.tgz unpacks past the limit of 100 files";
  const many = Array.from({ length: 101 }, (_, index) => [`f${index}`, ""]);
  await expect(read(tgz(Object.fromEntries(many)))).rejects.toThrow(count);
  const doubling = Array.from({ length: 30 }, (_, level) =>
    ["l", "r"].map((side) => [`d${level}/${side}`, { link: `../d${level + 1}` }]),
  );
  await expect(read(tgz(Object.fromEntries(doubling.flat())))).rejects.toThrow(count);
});

test("a damaged archive is refused, or holds only paths within its folder", async () => {
  const whole = tar({ "a/x": "x", "a/l": { link: "x" }, b: { hardLink: "a/x" } });
  const damage = fc.array(fc.tuple(fc.nat(whole.length - 1), fc.nat(255)), { maxLength: 4 });
  const holds = fc.asyncProperty(damage, async (changes) => {
    const bytes = Buffer.from(whole);
    for (const [at, byte] of changes) bytes[at] = byte;
    const result = await read(bytes).catch((error) => error);
    if (result instanceof Error) expect(result).toBeInstanceOf(PermanentError);
    else expect(Object.keys(result).filter((path) => /^\/|\.\./.test(path))).toEqual([]);
  });
  await fc.assert(holds, { seed: 1, numRuns: 300 });
});

test("finds the files within a lone directory", () => {
  const within = (...paths: string[]) =>
    withinLoneDirectory(new Map(paths.map((path) => [path, Buffer.of()])));
  expect([...(within("._shop", "shop/Chart.yaml", "shop/a/b")?.keys() ?? [])]).toEqual(["Chart.yaml", "a/b"]);
  expect(within("shop/Chart.yaml", "README")).toBeUndefined();
  expect(within("Chart.yaml")).toBeUndefined();
});

test("counts the directories that only paths name, before it has made them all", async () => {
  // Each entry is replaced by the next, so only the count of what was made can refuse it.
  const deep = Array.from({ length: 3 }, (_, index) => [
    [`${index}/${"a/".repeat(40)}x`, ""],
    [`./${index}`, ""],
  ]);
  await expect(read(tar(Object.fromEntries(deep.flat())))).rejects.toThrow("past the limit of 100 files");
});

test("refuses links that take millions of steps to follow", async () => {
  const chain = Array.from({ length: 90 }, (_, index) => [
    `l${index}`,
    { link: `${"a/../".repeat(800)}l${(index + 1) % 90}` },
  ]);
  await expect(read(tar({ a: null, ...Object.fromEntries(chain) }))).rejects.toThrow("steps to follow");
});
