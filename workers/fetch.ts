import { run } from "../src/cli/run.ts";

await run(["worker", "fetch", ...process.argv.slice(2)]);
