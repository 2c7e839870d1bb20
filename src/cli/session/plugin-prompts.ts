import { isatty } from "node:tty";
import pLimit from "p-limit";
import type { PluginTerminal } from "../../kube/auth/exec-plugin.ts";
import type { Terminal } from "../output/terminal.ts";

type Work<T> = (show: (text: string) => void) => Promise<T>;

/** Lets credential plugins prompt on this command's terminal, as they do under kubectl. */
export class PluginPrompts implements PluginTerminal {
  readonly takesInput = isatty(0);
  readonly #inTurn = pLimit(1);
  /** The runs that may be waiting for a person. */
  readonly #prompting = new Set<unknown>();
  #answeredAt = -Infinity;

  constructor(private readonly terminal: Terminal) {}

  lend<T>(interactive: boolean, work: Work<T>): Promise<T> {
    return interactive ? this.#inTurn(() => this.#lend(true, work)) : this.#lend(false, work);
  }

  /** As `AbortSignal.timeout`, but the time starts again once a person has signed in. */
  timeout(ms: number): AbortSignal {
    const controller = new AbortController();
    const check = (): void => {
      const leftMs = this.#prompting.size > 0 ? ms : this.#answeredAt + ms - performance.now();
      if (leftMs > 0) setTimeout(check, leftMs).unref();
      else controller.abort(new DOMException("The time is up.", "TimeoutError"));
    };
    setTimeout(check, ms).unref();
    return controller.signal;
  }

  async #lend<T>(interactive: boolean, work: Work<T>): Promise<T> {
    const resume = this.terminal.pauseLive();
    let last = "\n";
    const show = (text: string): void => {
      this.#prompting.add(show);
      last = text || last;
      process.stderr.write(text);
    };
    if (interactive) this.#prompting.add(show);
    try {
      return await work(show);
    } finally {
      if (this.#prompting.delete(show)) this.#answeredAt = performance.now();
      if (!last.endsWith("\n")) process.stderr.write("\n");
      resume();
    }
  }
}
