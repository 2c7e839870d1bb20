interface Trap<Event, Result> {
  matches(event: Event): boolean;
  handle(event: Event): Promise<Result>;
}

/** Catches the requests or log lines that match, and deals with them in place of the usual course. */
export class Traps<Event, Result> {
  readonly #set = new Set<Trap<Event, Result>>();

  /** Catches one. Resolves with it once `handle` has. */
  next(matches: (event: Event) => boolean, handle: (event: Event) => Promise<Result>): Promise<Event> {
    return new Promise((resolve, reject) => {
      const trap: Trap<Event, Result> = {
        matches,
        handle: (event) => {
          this.#set.delete(trap);
          const handled = handle(event);
          handled.then(() => resolve(event), reject);
          return handled;
        },
      };
      this.#set.add(trap);
    });
  }

  /** Catches all until `end` settles. */
  async until(
    end: Promise<unknown>,
    matches: (event: Event) => boolean,
    handle: (event: Event) => Promise<Result>,
  ): Promise<void> {
    const trap = { matches, handle };
    this.#set.add(trap);
    await end.finally(() => this.#set.delete(trap));
  }

  /** Nothing if no trap is set for it. */
  spring(event: Event): Promise<Result> | undefined {
    return [...this.#set].find(({ matches }) => matches(event))?.handle(event);
  }
}
