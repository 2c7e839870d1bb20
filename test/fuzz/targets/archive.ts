import assert from "node:assert/strict";
import { gzipSync } from "node:zlib";
import { isArchive, readTree, withinLoneDirectory } from "../../../src/formats/archive/archive.ts";
import { ArchiveUsage } from "../../../src/formats/archive/tree.ts";
import { PermanentError } from "../../../src/model/errors.ts";
import { defaultLimits } from "../../../src/sources/limits.ts";
import { Random } from "../random.ts";
import { type Target, words } from "../target.ts";

const steps = words("a a a b b c chart . .wh.a .wh..wh..opq ._a é");
const badSteps = ["", ...words(".. .. a\\.. C: __proto__")];
const sizes = words("0 1 511 513 77777777777 -1 1e3 zz");
const paxSizes = words("0 1 -1 -512 1.5 NaN 1e30 9007199254740993 x");

function path(random: Random) {
  const short = random.list(1, 3, () => random.pick(random.oneIn(15) ? badSteps : steps)).join("/");
  return random.oneIn(40) ? `${short}/`.repeat(random.size(2100)) + random.pick(steps) : short;
}

/** A header with its content. It is built by hand, since a library would refuse to write a wrong one. */
function block(random: Random, type: string, name: string, content = "", link = "") {
  const body = Buffer.from(content);
  const header = Buffer.alloc(512);
  header.write(name, 0, 100);
  header.write("0000644", 100);
  header.write(random.oneIn(60) ? random.pick(sizes) : body.length.toString(8), 124, 12);
  header.write(type, 156);
  header.write(link, 157, 100);
  header.write(random.pick(["ustar\u000000", "ustar\u000000", "ustar  ", ""]), 257);
  if (random.oneIn(10)) header.write(path(random), 345, 155);
  // Binary numbers, and any other damage that the checksum then vouches for.
  if (random.oneIn(40)) header[random.pick([100, 108, 124, 136])] = random.pick([0x80, 0xff]);
  if (random.oneIn(40)) header[random.below(512)] = random.below(256);
  header.fill(" ", 148, 156);
  header.write(`${header.reduce((sum, byte) => sum + byte, 0).toString(8)}\0`.padStart(7, "0"), 148);
  return Buffer.concat([header, body, Buffer.alloc(-body.length & 511)]);
}

function paxRecord(key: string, value: string) {
  const rest = Buffer.byteLength(` ${key}=${value}\n`);
  return `${rest + String(rest + String(rest).length).length} ${key}=${value}\n`;
}

function entry(random: Random, name = path(random), link = (random.oneIn(15) ? "/" : "") + path(random)) {
  const type = random.pick([...(random.oneIn(15) ? "3467ADIMNSVXZ\0" : "00005522221")]);
  const content = type === "0" || random.oneIn(30) ? "x".repeat(random.size(2000) - 1) : "";
  const pax = () =>
    random.either(
      () => paxRecord("path", name) + ("12".includes(type) ? paxRecord("linkpath", link) : ""),
      () => paxRecord(random.pick(words("path linkpath size type mtime __proto__")), random.pick(paxSizes)),
    );
  const before = random.either(
    () => block(random, random.pick(["x", "x", "g"]), "pax", pax()),
    () => block(random, "L", "././@LongLink", name),
    () => block(random, "K", "././@LongLink", link),
  );
  const own = block(random, type, name, content, "12".includes(type) ? link : "");
  return name.length > 100 || link.length > 100 || random.oneIn(6) ? Buffer.concat([before, own]) : own;
}

/** Many entries of one shape, with long paths or long chains of links. */
function swarm(random: Random, maxBytes: number) {
  const [seed, rest] = [random.below(2 ** 30), random.pick(["a/", "./", "a/../"]).repeat(random.size(800))];
  const inName = random.oneIn(2);
  const one = (_, index: number) =>
    entry(new Random(seed), `${index}${inName ? `/${rest}a` : ""}`, `${inName ? "" : rest}${index + 1}`);
  return Array.from({ length: random.size(maxBytes / 4096) }, one);
}

function generate(random: Random, maxBytes: number) {
  const entries = random.list(0, 6, () => entry(random));
  const more = random.oneIn(100) ? swarm(random, maxBytes) : [];
  const tar = Buffer.concat([...entries, ...more, Buffer.alloc(1024)]);
  return random.oneIn(5) ? gzipSync(random.oneIn(30) ? gzipSync(tar) : tar, { level: 1 }) : tar;
}

export const target: Target = {
  generate,
  tokens: ["\x1f\x8b", "../", "/", "ustar", "\0".repeat(512), "\0".repeat(1024), ...steps],
  maxBytes: 64 * 2 ** 20,
  quickInputs: 300,
  async run(input) {
    const usage = () => new ArchiveUsage(defaultLimits);
    isArchive(input);
    const tree = await readTree(input, "The archive", usage());
    // Half of the inputs are read as two layers of an image.
    const image = input.length % 1024 !== 0;
    if (image) tree.cover(await readTree(input, "The layer", usage()));
    const files = tree.files(usage(), { image });
    withinLoneDirectory(files);
    for (const path of files.keys()) assert.doesNotMatch(path, /(?:^|\/)\.{0,2}(?:\/|$)|\0/);
  },
  isRefusal: (error) => error instanceof PermanentError,
};
