import { once } from "node:events";
import { Notifier } from "../notify/notifier.ts";
import type { Service } from "./context.ts";

export const sendNotifications: Service = async ({ pipeline, logger, stopping }) => {
  const notifier = new Notifier(pipeline, logger);
  await once(stopping, "abort");
  await notifier.close();
};
