import type { Random } from "./random.ts";
import { awkward } from "./target.ts";

/** One small change to bytes. `other` is an input to take a part from. */
export function mutate(input: Buffer, other: Buffer, tokens: readonly string[], random: Random) {
  const [start, end] = span(input, random);
  const replaced = (by: string | Buffer, to = end) =>
    Buffer.concat([input.subarray(0, start), Buffer.from(by), input.subarray(to)]);
  const token = () => random.pick(random.oneIn(4) ? awkward : tokens);
  return random.either(
    () => replaced(token(), start),
    () => replaced(token(), start),
    () => replaced(token()),
    () => replaced(""),
    () => replaced(Buffer.of(random.below(256)), start + 1),
    () => replaced(other.subarray(...span(other, random)), start),
    () => replaced(input.subarray(start, end), start),
    () => input.subarray(0, end),
  );
}

/** Grows an input by about `bytes`, in the ways that find quadratic time, deep recursion and blow-ups. */
export function inflate(input: Buffer, bytes: number, tokens: readonly string[], random: Random) {
  const text = input.toString("latin1");
  const [start, end] = span(input, random);
  const part = (random.oneIn(3) ? random.text(tokens, 3) : text.slice(start, end)) || "a";
  const times = Math.ceil(bytes / part.length);
  const [head, tail] = [text.slice(0, start), text.slice(start)];
  const grown = random.either(
    () => head + part.repeat(times) + tail,
    // Repeats that differ make many keys, where equal ones would make one.
    () => {
      const at = random.below(part.length + 1);
      const count = Math.ceil(bytes / (part.length + 3));
      const numbered = (_, index) => part.slice(0, at) + index.toString(36) + part.slice(at);
      return head + Array.from({ length: count }, numbered).join("") + tail;
    },
    // An opening and a closing, each repeated, make nesting.
    () => {
      const [from, to] = span(Buffer.from(tail, "latin1"), random);
      const count = Math.ceil(bytes / (part.length + to - from));
      return (
        head + part.repeat(count) + tail.slice(0, from) + tail.slice(from, to).repeat(count) + tail.slice(to)
      );
    },
  );
  return Buffer.from(grown, "latin1");
}

function span({ length }: Buffer, random: Random) {
  const start = random.below(length + 1);
  return [start, Math.min(length, start + random.size(40))];
}
