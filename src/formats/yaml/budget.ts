import { PermanentError } from "../../model/errors.ts";
import type { Json } from "../../model/json.ts";

const maxValues = 2_000_000;

/** Bounds documents that are all held at once, where each alone is within its limits. */
export class ValueBudget {
  #spent = 0;

  spend(document: Json, file: string): void {
    this.#spent += countValues(document);
    if (this.#spent <= maxValues) return;
    throw new PermanentError(
      `${file}: the documents that are read together are past the limit of ${maxValues.toLocaleString("en")} values. Split them.`,
    );
  }
}

function countValues(value: Json): number {
  if (typeof value !== "object" || value === null) return 1;
  return Object.values(value).reduce((count: number, item) => count + countValues(item), 1);
}
