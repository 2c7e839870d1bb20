import { run } from "../src/cli/run.ts";

await run(["worker", "render", ...process.argv.slice(2)]);
