import { isFinal } from "../../src/model/deploy.ts";
import { until } from "../rig.ts";
import type { Report } from "./report.ts";
import { type SiteOptions, startSite } from "./site.ts";

const promisedSeconds = 30;

/** With the default lock, how long it takes from killing a worker in mid-write until its deploy has succeeded. */
export async function resumption(
  options: Omit<SiteOptions, "lanes" | "workersPerPool" | "lockMs">,
): Promise<Report> {
  const { gateway, workers, lanes, client } = await startSite({ ...options, lanes: 1, workersPerPool: 1 });
  let killedAt = Number.NaN;
  void gateway.traps.next(
    ({ effect }) => effect !== undefined,
    async ({ sender }) => {
      workers.find(({ name }) => name === sender)?.signal("SIGKILL");
      killedAt = Date.now();
    },
  );
  const [submitted] = await client.submit({ app: lanes[0]?.name ?? "" });
  const id = submitted?.id ?? "";
  await until("the deploy to end", async () => isFinal((await client.get(id)).state));
  const { state, finishedAt = "" } = await client.get(id);
  const seconds = (Date.parse(finishedAt) - killedAt) / 1000;
  const inTime = state === "succeeded" && seconds <= promisedSeconds;
  return {
    figures: { "seconds from a kill to its deploy's end, with the default lock": seconds.toFixed(1) },
    checks: {
      [`A killed worker's deploy resumes within ${promisedSeconds} s`]: inTime
        ? []
        : [`it ${state} after ${seconds} s`],
    },
  };
}
