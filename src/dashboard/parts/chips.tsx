import type { VNode } from "preact";
import { useState } from "preact/hooks";

const mostChips = 20;

/** Short links in rows, such as a fleet's targets. Each item is an `li`, and those that matter most come first. */
export function Chips({ label, items }: { label: string; items: VNode[] }): VNode {
  const [isWhole, setWhole] = useState(false);
  const isCut = !isWhole && items.length > mostChips + 1;
  return (
    <ul class="chips" aria-label={label}>
      {isCut ? items.slice(0, mostChips) : items}
      {isCut && (
        <li>
          <button type="button" class="quiet" onClick={() => setWhole(true)}>
            {items.length - mostChips} more
          </button>
        </li>
      )}
    </ul>
  );
}
