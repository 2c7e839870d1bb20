import { isMap, type Json, type JsonMap } from "../../model/json.ts";
import { YamlFault } from "./fault.ts";
import { checkListTokens, fitsParser, isSmall } from "./size.ts";
import { parseSyntax } from "./syntax.ts";
import type { ValueBuilder } from "./values.ts";

const batchCharacters = 65_536;
const batchOpening = "items:\n";
/** Stands for the items while the rest of the document is read. */
const standIn = "the items of a long list";

/**
 * Reads a large `kind: List` a few items at a time, since a syntax tree takes far more memory than its values.
 * Nothing if the text is no such list, or has parts that cannot be read apart: it is then for the parser whole.
 */
export function readLongList(
  text: string,
  builder: ValueBuilder,
): { value: JsonMap; offset: number } | undefined {
  const opening = isSmall(text) ? null : /^items: *\n(?=( *)-[ \n])/m.exec(text);
  if (!opening) return undefined;
  const [line, indent = ""] = opening;
  const start = opening.index + line.length;
  const end = search(text, /^(?:[^\s#-]|-\S)/gm, start);
  const frame = `${text.slice(0, opening.index)}items: ${standIn}\n${text.slice(end)}`;
  // An item could define an anchor anew for an alias below the list.
  if (frame.includes("&")) return undefined;
  checkListTokens(text);

  /** Where the batch that is being read begins. */
  let from: number | undefined;
  try {
    const { root } = parseSyntax(frame);
    const value = builder.build(root);
    if (!root || !isMap(value) || value.items !== standIn) return undefined;
    const nextItem = new RegExp(`^${indent}-[ \\n]`, "gm");
    const items: Json[] = [];
    for (from = start; from < end; ) {
      const to = Math.min(search(text, nextItem, from + batchCharacters), end);
      const batch = builder.build(parseSyntax(batchOpening + text.slice(from, to)).root);
      if (!isMap(batch) || !Array.isArray(batch.items) || Object.keys(batch).length > 1) return undefined;
      items.push(...batch.items);
      from = to;
    }
    return { value: Object.assign(value, { items }), offset: root.range[0] };
  } catch (error) {
    if (!(error instanceof YamlFault)) throw error;
    // Refusing the whole for its size would hide a mistake in an item.
    if (from === undefined || !error.message.startsWith("invalid YAML") || fitsParser(text)) return undefined;
    throw new YamlFault(error.message, from + error.offset - batchOpening.length);
  }
}

/** The end of the text if there is no match. */
function search(text: string, pattern: RegExp, from: number): number {
  pattern.lastIndex = from;
  return pattern.exec(text)?.index ?? text.length;
}
