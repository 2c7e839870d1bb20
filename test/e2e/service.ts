import { onTestFinished } from "vitest";
import { eventually, type towline } from "../support/index.ts";

/** A running `serve` or `worker`, with its log. It is stopped when the test ends. */
export function service(command: ReturnType<typeof towline>) {
  let unread = "";
  command.stderr.on("data", (chunk) => {
    unread += chunk;
  });
  const stop = () => {
    command.kill("SIGTERM");
    return command;
  };
  onTestFinished(async () => void (await stop()));
  /** The next line of the log that holds `text`, parsed. */
  const logs = (text: string) =>
    eventually(() => {
      const lines = unread.split("\n");
      const at = lines.slice(0, -1).findIndex((line) => line.includes(text));
      if (at < 0) throw new Error(`It has not logged "${text}":\n${unread}`);
      unread = lines.slice(at + 1).join("\n");
      return JSON.parse(String(lines[at]));
    }, 90_000);
  return { logs, stop, hangUp: () => command.kill("SIGHUP") };
}
