import { styleText } from "node:util";

export type Style = "bold" | "dim" | "red" | "green" | "yellow" | "cyan";
export interface Span {
  text: string;
  style?: Style | undefined;
}
/** Style is kept apart from text, so that no text can pass for an escape sequence. */
export type Line = string | readonly (string | Span)[];

export function styled(style: Style | undefined, text: string): Span {
  return { text, style };
}

/** Control characters but tab and newline, and the marks that reorder text on screen. */
const unprintable = /[^\P{Cc}\t\n]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Spells out what a terminal would obey. JSON stays valid, and keeps its value. */
export function printable(text: string): string {
  return text.replace(
    unprintable,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

export function spansOf(line: Line): Span[] {
  return [line].flat().map((part) => (typeof part === "string" ? { text: part } : part));
}

export function paint(line: Line, colour: boolean): string {
  const parts = spansOf(line).map(({ text, style }) => {
    const safe = printable(text.replaceAll("\r\n", "\n"));
    return colour && style ? styleText(style, safe, { validateStream: false }) : safe;
  });
  return parts.join("");
}

export function oneLine(text: string): string {
  return text.trim().replace(/\s+/g, " ");
}

/** Aligns cells in columns. */
export function table(rows: readonly (readonly (string | Span)[])[]): Span[][] {
  const cells = rows.map(spansOf);
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, { text }] of row.entries())
      widths[column] = Math.max(widths[column] ?? 0, text.length);
  }
  return cells.map((row) => {
    const last = row.findLastIndex(({ text }) => text !== "");
    return row
      .slice(0, last + 1)
      .map((cell, column) =>
        column < last ? { ...cell, text: cell.text.padEnd((widths[column] ?? 0) + 2) } : cell,
      );
  });
}

export function headings(...names: string[]): Span[] {
  return names.map((name) => styled("bold", name));
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)}ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m${seconds % 60}s`;
  return `${Math.floor(seconds / 3600)}h${Math.floor((seconds % 3600) / 60)}m`;
}

const secondsIn = { d: 86_400, h: 3600, m: 60 };

export function ago(time: string, now: number): string {
  const seconds = Math.max(0, (now - Date.parse(time)) / 1000);
  const [unit, size] = Object.entries(secondsIn).find(([, size]) => seconds >= size) ?? ["s", 1];
  return `${Math.floor(seconds / size)}${unit} ago`;
}
