import { sha256 } from "../../src/model/digest.ts";

/** Each answer follows from the seed and the question alone, so the order of events changes none. */
export class Dice {
  constructor(readonly seed: string) {}

  text(question: string): string {
    return sha256(`${this.seed} ${question}`).slice(0, 24);
  }

  below(limit: number, question: string): number {
    return Number.parseInt(this.text(question).slice(0, 8), 16) % limit;
  }

  pick<T>(items: readonly T[], question: string): T {
    const item = items[this.below(items.length, question)];
    if (item === undefined) throw new Error(`There is nothing to pick for ${question}.`);
    return item;
  }

  shuffled<T>(items: readonly T[], question: string): T[] {
    const ranked = items.map((item, at) => ({ item, rank: this.text(`${question} ${at}`) }));
    return ranked.sort((a, b) => (a.rank < b.rank ? -1 : 1)).map(({ item }) => item);
  }
}
