import type { ComponentChildren, VNode } from "preact";

interface Props {
  /** Its class, which lays out its cells on a phone. */
  name: string;
  headings: string[];
  children: ComponentChildren;
}

export function Table({ name, headings, children }: Props): VNode {
  return (
    <div class="card">
      <table class={name}>
        <thead>
          <tr>
            {headings.map((heading) => (
              <th key={heading} scope="col">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

/** Below a list that is cut short, because a browser lays out a hundred rows at once but not thousands. */
export function More({ left, onClick }: { left: number; onClick(): void }): VNode | null {
  if (left <= 0) return null;
  return (
    <p class="more">
      <button type="button" onClick={onClick}>
        Show more
      </button>
      {left.toLocaleString()} not shown
    </p>
  );
}
