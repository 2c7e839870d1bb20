import { run } from "../src/cli/run.ts";

await run(["worker", "apply", ...process.argv.slice(2)]);
