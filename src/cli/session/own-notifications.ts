import { messageOf } from "../../model/errors.ts";
import { checkNotifications } from "../../notify/destinations.ts";
import { Notifier } from "../../notify/notifier.ts";
import type { Pipeline } from "../../pipeline/pipeline.ts";
import type { Terminal } from "../output/terminal.ts";
import { count } from "../output/text.ts";

const patienceMs = 5000;

/**
 * An embedded command has no server to announce its deploys, so it does that itself. Gives the function that
 * waits for the last of them. No failure here changes the command's result.
 */
export function sendOwnNotifications(pipeline: Pipeline, terminal: Terminal): () => Promise<void> {
  const warn = (message: string): void => terminal.warn(terminal.secrets.hide(message));
  try {
    checkNotifications(pipeline.config);
  } catch (error) {
    warn(`No notifications are sent. ${messageOf(error)}`);
    return async () => {};
  }
  const notifier = new Notifier(pipeline, { debug: () => {}, warn, error: warn });
  return async () => {
    const unsent = await notifier.settle(patienceMs).catch(() => 0);
    if (unsent > 0) warn(`Gave up on ${count(unsent, "notification")}. Only "towline serve" keeps trying.`);
    await notifier.close();
  };
}
