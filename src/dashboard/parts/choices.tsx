import type { ComponentChildren, VNode } from "preact";
import { hereWith } from "../location.ts";

interface Props {
  label: string;
  /** The key of the URL's query that holds the choice. */
  name: string;
  chosen: string;
  look?: "choices" | "tiles";
  choices: [value: string, label: ComponentChildren][];
}

export function Choices({ label, name, chosen, look = "choices", choices }: Props): VNode {
  return (
    <nav class={look} aria-label={label}>
      {choices.map(([value, text]) => (
        <a key={value} href={hereWith({ [name]: value, before: undefined })} aria-current={value === chosen}>
          {text}
        </a>
      ))}
    </nav>
  );
}
