import pLimit from "p-limit";

/** Twice what a connection sends at once. Each holds a body, so the rest of a large app must wait unstarted. */
const objectsAtOnce = 64;

/** `items.map(work)`, with only so many under way. */
export function inParallel<Item, T>(items: readonly Item[], work: (item: Item) => Promise<T>): Promise<T>[] {
  const limit = pLimit(objectsAtOnce);
  return items.map((item) => limit(work, item));
}
