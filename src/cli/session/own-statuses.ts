import { Forges } from "../../forges/forges.ts";
import { StatusReporter } from "../../forges/statuses/reporter.ts";
import { statusReader } from "../../pipeline/lanes/events.ts";
import type { Pipeline } from "../../pipeline/pipeline.ts";
import type { Terminal } from "../output/terminal.ts";
import { count } from "../output/text.ts";

const patienceMs = 5000;

/**
 * An embedded command has no server to set the statuses of its commits, so it does that itself. Gives the function that
 * waits for the last of them. No forge can change the command's result.
 */
export async function reportOwnStatuses(
  pipeline: Pipeline,
  terminal: Terminal,
): Promise<() => Promise<void>> {
  const { events, queues, store } = pipeline.backend;
  const warn = (message: string): void => terminal.warn(terminal.secrets.hide(message));
  const [patient] = await Promise.all([
    pipeline.connectForWork(),
    events.addReader(statusReader(queues.name)),
  ]);
  const forges = new Forges(() => pipeline.config, store.leases);
  const reporter = new StatusReporter({
    pipeline,
    patient,
    forges,
    logger: { debug: () => {}, warn, error: warn },
  });
  return async () => {
    const unsent = await reporter.settle(patienceMs).catch(() => 0);
    if (unsent > 0)
      warn(`The status of ${count(unsent, "commit")} was not set. Only "towline serve" keeps trying.`);
    await forges.close();
    await reporter.close();
  };
}
