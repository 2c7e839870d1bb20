const shortestMs = 50;
const longestMs = 5_000;
/** So a worker makes about ten looks a second, however many deploys have been waiting for long. */
const spacingMs = 100;
const longestInCrowdMs = 30_000;

/** How often one worker looks at what its deploys wait for. */
export class Pace {
  /** When each look that this worker has put off is due. */
  #due: number[] = [];

  /**
   * Looking again after a quarter of the time so far notices the end at most that much late. In a crowd it
   * is up to the whole time so far, or the looks would take the worker and the API server from other deploys.
   */
  nextDelay(waitedMs: number, now: number): number {
    this.#due = this.#due.filter((at) => at > now);
    const alone = Math.min(Math.max(waitedMs / 4, shortestMs), longestMs);
    const delayMs = Math.max(alone, Math.min(this.#due.length * spacingMs, waitedMs, longestInCrowdMs));
    this.#due.push(now + delayMs);
    return delayMs;
  }
}
