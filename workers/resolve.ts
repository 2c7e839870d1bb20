import { run } from "../src/cli/run.ts";

await run(["worker", "resolve", ...process.argv.slice(2)]);
