/** Bounds how often callers who have proved nothing can make the server do something. */
export class Allowance {
  #since = Number.NEGATIVE_INFINITY;
  #spent = 0;

  constructor(
    private readonly times: number,
    private readonly everyMs: number,
  ) {}

  /** Whether it may be done now. */
  spend(): boolean {
    const now = performance.now();
    if (now - this.#since >= this.everyMs) [this.#since, this.#spent] = [now, 0];
    return ++this.#spent <= this.times;
  }
}
