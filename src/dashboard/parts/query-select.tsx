import type { VNode } from "preact";
import { distinctNames } from "../data/order.ts";
import { hereWith, navigate } from "../location.ts";

interface Props {
  label: string;
  /** The key of the URL's query that holds the choice. */
  name: string;
  chosen: string;
  options: [value: string, label: string][];
}

export function QuerySelect({ label, name, chosen, options }: Props): VNode {
  return (
    <select
      aria-label={label}
      value={options.some(([value]) => value === chosen) ? chosen : ""}
      onChange={({ currentTarget }) => navigate(hereWith({ [name]: currentTarget.value, before: undefined }))}
    >
      {options.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** Options for none of the names, which is called `all`, and then for each. */
export function namesOf(all: string, names: readonly (string | undefined)[]): Props["options"] {
  return [["", all], ...distinctNames(names).map((name): [string, string] => [name, name])];
}
