import { isFinal } from "../../src/model/deploy.ts";
import { StageName } from "../../src/model/kinds.ts";
import { until } from "../rig.ts";
import { catchAtWork } from "./at-work.ts";
import type { Report } from "./report.ts";
import { type Site, type SiteOptions, startSite } from "./site.ts";
import { Traffic } from "./traffic.ts";

const promisedSeconds = 30;

/** With the default lock, how long it takes from killing a busy worker until its deploy has succeeded. */
export async function resumption(
  options: Omit<SiteOptions, "lanes" | "workersPerPool" | "lockMs">,
): Promise<Report> {
  const site = await startSite({ ...options, lanes: 3, workersPerPool: 2 });
  const report: Report = { figures: {}, checks: {} };
  const breaches: string[] = [];
  for (const stage of StageName.options) {
    const { state, seconds } = await killDuring(site, stage);
    report.figures[`seconds from a kill during ${stage} to the deploy's end`] = seconds.toFixed(1);
    if (state !== "succeeded" || !(seconds <= promisedSeconds))
      breaches.push(`one killed during ${stage} ${state} after ${seconds} s`);
  }
  report.checks[`A killed worker's deploy resumes within ${promisedSeconds} s`] = breaches;
  return report;
}

async function killDuring(site: Site, stage: StageName): Promise<{ state: string; seconds: number }> {
  const { lanes } = site;
  const { client } = site.first;
  // A chart, which takes long enough to render.
  const lane = lanes[2];
  if (!lane) throw new Error("The measurement takes three lanes.");
  const traffic = new Traffic(site);
  let killedAt: number | undefined;
  void catchAtWork(site, stage, async ({ worker }) => {
    worker.signal("SIGKILL");
    killedAt = Date.now();
  });
  // A stage may be over before its worker is caught.
  for (;;) {
    const [id = ""] = await traffic.push(lane, "api");
    await until("the deploy to end", async () => isFinal((await client.get(id)).state));
    const { state, finishedAt = "", stages } = await client.get(id);
    if (killedAt === undefined) continue;
    if ((stages[stage]?.attempts ?? 0) < 2) return killDuring(site, stage);
    return { state, seconds: (Date.parse(finishedAt) - killedAt) / 1000 };
  }
}
