interface Node {
  /** The text on the way to this node. */
  label: string;
  ends: boolean;
  /** By the first character of their labels. */
  children?: Map<number, Node> | undefined;
}

export interface PrefixMatch {
  /** The length of the longest entry that stands at the place, or 0. */
  whole: number;
  /** How far the text there goes along with any entry. */
  shared: number;
}

/** A set of strings, in which a search costs the same however many there are. */
export class PrefixTree {
  readonly #root: Node = { label: "", ends: false };

  add(entry: string): void {
    let node = this.#root;
    for (let at = 0; at < entry.length; at += node.label.length) {
      const first = entry.charCodeAt(at);
      node.children ??= new Map();
      const child = node.children.get(first) ?? { label: entry.slice(at), ends: false };
      node.children.set(first, child);
      split(child, sharedLength(child.label, entry, at));
      node = child;
    }
    node.ends = true;
  }

  match(text: string, start: number): PrefixMatch {
    let [whole, shared] = [0, 0];
    let node = this.#root.children?.get(text.charCodeAt(start));
    while (node) {
      const length = sharedLength(node.label, text, start + shared);
      shared += length;
      if (length < node.label.length) break;
      if (node.ends) whole = shared;
      node = node.children?.get(text.charCodeAt(start + shared));
    }
    return { whole, shared };
  }
}

function split(node: Node, length: number): void {
  if (length === node.label.length) return;
  const rest = { ...node, label: node.label.slice(length) };
  node.label = node.label.slice(0, length);
  node.ends = false;
  node.children = new Map([[rest.label.charCodeAt(0), rest]]);
}

function sharedLength(label: string, text: string, start: number): number {
  let length = 0;
  while (length < label.length && label.charCodeAt(length) === text.charCodeAt(start + length)) length++;
  return length;
}
