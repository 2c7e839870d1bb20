/** Choices that follow from a seed alone. */
export class Random {
  #state: number;

  constructor(seed: number) {
    this.#state = seed;
  }

  /** A whole number from 0 to `bound`, without it. */
  below(bound: number) {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return Math.floor((((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32) * bound);
  }

  oneIn(times: number) {
    return this.below(times) === 0;
  }

  /** From 1 to `most`, with each order of magnitude as likely as the next. */
  size(most: number) {
    return Math.round(most ** (this.below(1001) / 1000));
  }

  pick<T>(items: readonly T[]): T {
    return items[this.below(items.length)];
  }

  /** The result of one of the makers. */
  either<T>(...makers: (() => T)[]): T {
    return this.pick(makers)();
  }

  list<T>(least: number, most: number, make: (index: number) => T): T[] {
    return Array.from({ length: least + this.below(most - least + 1) }, (_, index) => make(index));
  }

  text(pieces: readonly string[], most: number) {
    return this.list(0, most, () => this.pick(pieces)).join("");
  }
}
