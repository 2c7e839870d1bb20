import { Lexer } from "yaml";
import { YamlFault } from "./fault.ts";

// The parser's memory and time follow the number of tokens, whatever their length.

/** What is parsed at once. */
const maxTokens = 1_000_000;
/** A list of objects, which is parsed a few items at a time. */
const maxListTokens = 4_000_000;
/** The library builds a double-quoted value character by character. */
const quotedCharactersPerToken = 8;

export function isSmall(text: string): boolean {
  return text.length <= maxTokens / 4;
}

export function fitsParser(text: string): boolean {
  return hasAtMost(maxTokens, text);
}

export function checkTokens(text: string): void {
  if (!fitsParser(text)) throw tooManyTokens(maxTokens);
}

export function checkListTokens(text: string): void {
  if (!hasAtMost(maxListTokens, text)) throw tooManyTokens(maxListTokens);
}

/** Counting takes no memory, so what is too large is refused before it costs any. */
function hasAtMost(tokens: number, text: string): boolean {
  // Nothing is denser than `1,1,`, with three tokens to two characters.
  const mayExceed = ({ length }: string): boolean => length * 1.5 > tokens;
  if (!mayExceed(text) || !mayExceed(text.replace(/ {2,}/g, " "))) return true;
  let count = 0;
  for (const lexeme of new Lexer().lex(text)) {
    count += lexeme.length < quotedCharactersPerToken ? 1 : weightOf(lexeme);
    if (count > tokens) return false;
  }
  return true;
}

function weightOf(lexeme: string): number {
  let weight = lexeme[0] === '"' ? lexeme.length / quotedCharactersPerToken : 1;
  for (let at = lexeme.indexOf("\n"); at >= 0; at = lexeme.indexOf("\n", at + 1)) weight++;
  return weight;
}

/** JSON has no indentation to count, and its tokens are counted by commas and brackets. */
export function checkJsonTokens(count: number): void {
  if (count > maxListTokens) throw tooManyTokens(maxListTokens);
}

function tooManyTokens(limit: number): YamlFault {
  return new YamlFault(
    `the document is past the limit of ${limit.toLocaleString("en")} tokens (keys, values, punctuation and line breaks). Split it.`,
    0,
  );
}
