// Prints the totals of a Vitest JSON report as one line.
import { readFileSync } from "node:fs";

const { testResults } = JSON.parse(readFileSync(process.argv[2], "utf8"));
const statuses = testResults.flatMap((file) => {
  const own = file.assertionResults.map(({ status }) => status);
  // A file that cannot load, or whose hook throws, fails with no failed test to show for it.
  return file.status === "failed" && !own.includes("failed") ? [...own, "failed"] : own;
});
const [passed, failed] = ["passed", "failed"].map((kind) => statuses.filter((s) => s === kind).length);
const skipped = statuses.length - passed - failed;
console.log(`${passed} passed, ${failed} failed${skipped > 0 ? `, ${skipped} skipped` : ""}`);
