/** How many runs may wait without a slot, for each slot. Each of them still takes memory. */
const lentPerSlot = 5;

/** One run's right to work in its pool. */
export interface Slot {
  /** Lets another run have it. */
  lend(): void;
  /** Resolves once the run has a slot again, or has been stopped. */
  reclaim(): Promise<void>;
}

/** The slots of one pool in this process. No more runs work at once than there are slots. */
export class Slots {
  readonly #working = new Set<Slot>();
  readonly #lenders = new Set<Slot>();
  /** In order of arrival. */
  readonly #wanting = new Map<Slot, { turn: Promise<void>; grant(): void }>();

  constructor(
    private size: number,
    /** Is told how many runs the pool may have now, with or without a slot. */
    private readonly onCapacity: (runs: number) => void,
  ) {}

  get count(): number {
    return this.size;
  }

  resize(size: number): void {
    this.size = size;
    this.#share();
  }

  /** The slot is the run's until `signal` is aborted. */
  async take(signal: AbortSignal): Promise<Slot> {
    const slot: Slot = {
      lend: () => {
        if (!this.#working.delete(slot)) return;
        this.#lenders.add(slot);
        this.#share();
      },
      reclaim: async () => (this.#lenders.delete(slot) ? this.#want(slot) : this.#wanting.get(slot)?.turn),
    };
    signal.addEventListener("abort", () => {
      this.#wanting.get(slot)?.grant();
      for (const group of [this.#working, this.#lenders, this.#wanting]) group.delete(slot);
      this.#share();
    });
    await this.#want(slot);
    return slot;
  }

  #want(slot: Slot): Promise<void> {
    let grant = (): void => {};
    const turn = new Promise<void>((resolve) => {
      grant = resolve;
    });
    this.#wanting.set(slot, { turn, grant });
    this.#share();
    return turn;
  }

  #share(): void {
    for (const [slot, { grant }] of this.#wanting) {
      if (this.#working.size >= this.size) break;
      this.#wanting.delete(slot);
      this.#working.add(slot);
      grant();
    }
    this.onCapacity(this.size + Math.min(this.#lenders.size, this.size * lentPerSlot));
  }
}
