import { PrefixTree } from "./masking/prefix-tree.ts";
import { readingsOf } from "./masking/readings.ts";
import {
  cuttableSpellingsOf,
  looseWordsOf,
  shortestMasked,
  shortestTransformed,
  spellingsOf,
  wordsIn,
} from "./masking/spellings.ts";

type Span = readonly [start: number, end: number];

const cutMark = "…";
/** Go cuts what it quotes after seven characters or more. Prose has dots too, after any word. */
const goCut = { mark: "...", shortest: 7 };

/** A longer spelling is searched for in pieces, which bounds the work at each place of a text. */
const longestPiece = 64;

/** What stands between two of the signs with which programs quote. */
const quotation = /(?<=["'`<>[\]{}])[^"'`<>[\]{}\n]{3,}(?=["'`<>[\]{}])/g;

/** Where a name or a value can begin. */
const tokenStart = /(?<![\p{L}\p{N}._-])\S/gu;
/** What follows the end of one. The base64 of a shorter text has other last characters. */
const tokenEnd = /[\w+/]{0,2}={1,2}(?!\w)|(?![._-]*[\p{L}\p{N}])/uy;

/** Shortens another program's words. It marks the cut, so that a mask can hide a secret that was cut in two. */
export function cutShort(text: string, maxLength: number): string {
  return text.length > maxLength ? text.slice(0, maxLength) + cutMark : text;
}

/** The secret values that one piece of work has seen, and their removal from any text it emits. */
export class SecretMask {
  readonly #values = new Set<string>();
  readonly #spellings = new PrefixTree();
  readonly #looseWords = new PrefixTree();
  readonly #cuttable = new PrefixTree();
  #hasLooseWords = false;
  /** Much work emits no text, so values are indexed only when some does. */
  readonly #unindexed: string[] = [];

  /** `wider` learns of each value that this one does. */
  constructor(
    values: Iterable<string> = [],
    private readonly wider?: SecretMask,
  ) {
    for (const value of values) this.add(value);
  }

  add(value: string): void {
    if (value.length < shortestMasked || this.#values.has(value)) return;
    this.#values.add(value);
    this.#unindexed.push(value);
    this.wider?.add(value);
  }

  /** Takes time in proportion to the text, however many values there are. */
  hide(text: string): string {
    if (this.#values.size === 0) return text;
    for (const value of this.#unindexed.splice(0)) this.#index(value);
    const hidden: Span[] = [];
    for (const { text: read, origin } of readingsOf(text)) {
      for (const [start, end] of [
        ...this.#spelledOut(read),
        ...this.#beginnings(read),
        ...this.#quotedParts(read),
      ])
        hidden.push([origin(start), origin(end)]);
    }
    return blankedOut(text, hidden);
  }

  #index(value: string): void {
    for (const spelling of spellingsOf(value)) {
      const last = Math.max(0, spelling.length - longestPiece);
      for (let at = 0; at < last; at += longestPiece)
        this.#spellings.add(spelling.slice(at, at + longestPiece));
      this.#spellings.add(spelling.slice(last));
    }
    for (const spelling of cuttableSpellingsOf(value)) this.#cuttable.add(spelling);
    for (const word of looseWordsOf(value)) {
      this.#looseWords.add(word);
      this.#hasLooseWords = true;
    }
  }

  /** Each spelling, and each beginning of one that stands before a cut. */
  *#spelledOut(text: string): Generator<Span> {
    for (let at = 0; at < text.length; at++) {
      const { whole, shared } = this.#spellings.match(text, at);
      const isCut =
        (shared >= shortestMasked && hasMarkAt(text, at + shared, cutMark)) ||
        (shared >= goCut.shortest && hasMarkAt(text, at + shared, goCut.mark));
      const length = isCut ? shared : whole;
      if (length > 0) yield [at, at + length];
    }
  }

  /** Each beginning of a password that stands by itself, as `trunc` leaves it. */
  *#beginnings(text: string): Generator<Span> {
    for (const { index: start } of text.matchAll(tokenStart)) {
      const end = start + this.#cuttable.match(text, start).shared;
      if (end - start < shortestTransformed) continue;
      tokenEnd.lastIndex = end;
      const rest = tokenEnd.exec(text)?.[0];
      if (rest === undefined) continue;
      const part = text.slice(start, end).trimEnd();
      if (rest || !this.#isOrdinary(part)) yield [start, end + rest.length];
    }
  }

  /** A Secret that holds `shop-api-user` or `production` must not hide the names `shop-api` and `product`. */
  #isOrdinary(part: string): boolean {
    const endsAtSeparator = [..."-._:"].some(
      (sign) => this.#cuttable.match(part + sign, 0).shared > part.length,
    );
    return /^(?:[A-Z]?[a-z]+|[A-Z]+)$/.test(part) || (endsAtSeparator && /^[a-z\d._-]+$/.test(part));
  }

  /**
   * Each quotation that has only loose words, and those words wherever the text repeats them.
   * Elsewhere they stay, since a passphrase or `*.example.com` is made of ordinary ones.
   */
  *#quotedParts(text: string): Generator<Span> {
    if (!this.#hasLooseWords) return;
    const quoted = new Set<string>();
    for (const { 0: part, index: start } of text.matchAll(quotation)) {
      const words = [...wordsIn(part)];
      const isLoose = ({ 0: word, index }: RegExpExecArray): boolean => {
        const { whole, shared } = this.#looseWords.match(word, 0);
        // Go puts its mark inside or outside the quotes.
        const isCut = [0, 1].some((gap) => text.startsWith(goCut.mark, start + index + word.length + gap));
        return (isCut ? shared : whole) === word.length;
      };
      if (words.length === 0 || !words.every(isLoose)) continue;
      for (const [word] of words) if (word.length >= shortestMasked) quoted.add(word);
      yield [start, start + part.length];
    }
    if (quoted.size === 0) return;
    for (const { 0: word, index } of wordsIn(text)) if (quoted.has(word)) yield [index, index + word.length];
  }
}

/** A value's own dots may have been taken for the first of the mark's. */
function hasMarkAt(text: string, end: number, mark: string): boolean {
  return text.slice(end - mark.length, end + mark.length).includes(mark);
}

/** Spans that overlap become one, or a secret that shares a part with another would be left half readable. */
function blankedOut(text: string, spans: Span[]): string {
  let masked = "";
  let done = 0;
  for (const [start, end] of spans.sort(([a], [b]) => a - b)) {
    if (start > done || masked === "") masked += `${text.slice(done, start)}***`;
    done = Math.max(done, end);
  }
  return masked + text.slice(done);
}
