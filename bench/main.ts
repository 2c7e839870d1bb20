import { join } from "node:path";
import { parseArgs } from "node:util";
import { messageOf } from "../src/model/errors.ts";
import { packageDirectory } from "../src/programs/directories.ts";
import { pinnedChart } from "./chart.ts";
import { appsPage, openDashboards } from "./dashboard.ts";
import { discovery } from "./discovery.ts";
import { fleet } from "./fleet.ts";
import { held } from "./held.ts";
import { manyObjects } from "./many-objects.ts";
import { formatRow, type Row, tableHead } from "./measure.ts";
import { monorepo } from "./monorepo.ts";
import { neighbours } from "./neighbours.ts";
import { firstDeploy, redeploy } from "./redeploy.ts";
import { scaleOut, scaleUp } from "./scale.ts";
import { sizes } from "./sizes.ts";
import { soak } from "./soak.ts";
import { stamping } from "./stamping.ts";
import { start } from "./start.ts";
import { parseSubject, type Subject } from "./subject.ts";
import { tags } from "./tags.ts";
import { waiting } from "./waiting.ts";
import { healing, watching } from "./watching.ts";
import { webhooks } from "./webhooks.ts";

type Scenario = (subjects: Subject[], runs: number) => AsyncIterable<Row>;

/** Runs a scenario for each directory of the given kinds. */
function each(
  kinds: Subject["kind"][],
  scenario: (subject: Subject, runs: number) => AsyncIterable<Row>,
): Scenario {
  return async function* (subjects, runs) {
    for (const subject of subjects) if (kinds.includes(subject.kind)) yield* scenario(subject, runs);
  };
}

const scenarios: Record<string, Scenario> = {
  redeploy: each(["manifests", "kustomize"], redeploy),
  first: each(["manifests", "kustomize"], firstDeploy),
  chart: each(["helm"], pinnedChart),
  fleet: each(["kustomize", "helm"], fleet),
  monorepo,
  discovery,
  "scale-out": scaleOut,
  "scale-up": scaleUp,
  sizes: (_, runs) => sizes(runs),
  "many-objects": manyObjects,
  soak,
  start: (_, runs) => start(runs),
  waiting: (_, runs) => waiting(runs),
  held: (_, runs) => held(runs),
  neighbours: (_, runs) => neighbours(runs),
  healing: (_, runs) => healing(runs),
  watching,
  stamping: (_, runs) => stamping(runs),
  tags: (_, runs) => tags(runs),
  "apps-page": (_, runs) => appsPage(runs),
  dashboards: (_, runs) => openDashboards(runs),
  webhooks: (_, runs) => webhooks(runs),
};

const examples = ["kustomize//overlays/production", "helm"].map(
  (name) => `${join(packageDirectory(), "examples")}/${name}`,
);

async function main(): Promise<void> {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { only: { type: "string" }, runs: { type: "string", default: "7" } },
  });
  const subjects = (positionals.length > 0 ? positionals : examples).map(parseSubject);
  const chosen = (values.only?.split(",") ?? Object.keys(scenarios)).map((name) => {
    const scenario = scenarios[name];
    if (scenario) return scenario;
    throw new Error(`There is no scenario ${name}. There are: ${Object.keys(scenarios).join(", ")}.`);
  });
  console.log(tableHead);
  for (const scenario of chosen) {
    for await (const row of scenario(subjects, Number(values.runs))) console.log(formatRow(row));
  }
}

await main().catch((error) => {
  console.error(messageOf(error));
  process.exitCode = 1;
});
