import { ExitStatus, Interrupted } from "../exit-status.ts";

const signals = ["SIGINT", "SIGTERM", "SIGHUP"] as const;
/** npm and sudo pass on a signal that the terminal has sent to the whole process group already. */
const echoMs = 500;

/**
 * Aborted by the first Ctrl-C or request to terminate. A second one ends the process at once. For a process
 * that `reloads` its config, SIGHUP is no such request.
 */
export function watchInterrupts({ reloads = false } = {}): AbortSignal {
  const controller = new AbortController();
  let firstAt: number | undefined;
  for (const signal of signals) {
    process.on(signal, () => {
      if (reloads && signal === "SIGHUP") return;
      firstAt ??= performance.now();
      if (performance.now() - firstAt > echoMs) process.exit(ExitStatus.stopped);
      controller.abort(new Interrupted("Interrupted."));
    });
  }
  return controller.signal;
}
