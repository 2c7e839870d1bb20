// Records what a released build stores and offers:
//
//   node test/release/record.mjs /path/to/built/checkout/dist/bin/main.js NAME [state|interface]
//
// For the next release, build a clean checkout of it, record it under its commit's id, and add that id to
// releases.ts. If it has a new seal or new Redis types, teach them to support/redis-dump.ts first.
// Never record over an earlier release to make a test pass: people's Redis still holds the old data.
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const [executable, name, part] = process.argv.slice(2);
if (!executable || !name) throw new Error("Give the path of a built executable, and a name for its release.");
process.env.PATH = `${here("../../.tools/bin")}:${process.env.PATH}`;

// Node 20 does not run TypeScript.
const outfile = here("../../dist/release-recorder.js");
await build({
  entryPoints: [here("recorder/main.ts")],
  outfile,
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
});
const { record } = await import(outfile);
await record(executable, here(`fixtures/${name}`), part);
