import { UsageError } from "../errors.ts";

export type Argument = string | boolean | Call;

/** `name(positional…, key=value…)`. */
export interface Call {
  name: string;
  positional: Argument[];
  named: [key: string, value: Argument][];
}

/** Also bounds the nesting, and the size of a regular expression. */
const longestFilter = 1000;

/** A word, a string in either quote, or any other single character. */
const tokenPattern = /\w+|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\S/gs;

/** Reads the syntax of kluctl's version filters. Strings keep their backslashes, for regular expressions. */
export function parseCall(text: string): Call {
  if (text.length > longestFilter) throw new UsageError(`it is longer than ${longestFilter} characters`);
  const tokens: string[] = text.match(tokenPattern) ?? [];
  const call = readCall(tokens);
  if (tokens.length > 0) throw expected("its end", tokens);
  return call;
}

function readCall(tokens: string[]): Call {
  const [name] = tokens;
  if (name === undefined || !/^\w/.test(name)) throw expected("a filter such as semver()", tokens);
  tokens.shift();
  if (!take(tokens, "(")) throw expected(`"(" after ${name}`, tokens);
  const call: Call = { name, positional: [], named: [] };
  if (take(tokens, ")")) return call;
  do {
    if (tokens[1] === "=") {
      const [key = ""] = tokens.splice(0, 2);
      call.named.push([key, readArgument(tokens)]);
    } else if (call.named.length > 0) {
      throw new UsageError("a positional argument follows a named one");
    } else {
      call.positional.push(readArgument(tokens));
    }
  } while (take(tokens, ","));
  if (!take(tokens, ")")) throw expected('"," or ")"', tokens);
  return call;
}

function readArgument(tokens: string[]): Argument {
  const [token = "", next] = tokens;
  if (next === "(") return readCall(tokens);
  if (token === "'" || token === '"') throw new UsageError(`a string lacks its closing ${token}`);
  if (!/^(['"]|([Tt]rue|[Ff]alse)$)/.test(token)) throw expected("a quoted string, true or a filter", tokens);
  tokens.shift();
  return /^['"]/.test(token) ? token.slice(1, -1) : token.toLowerCase() === "true";
}

function take(tokens: string[], token: string): boolean {
  return tokens[0] === token && tokens.shift() === token;
}

function expected(wanted: string, [found]: string[]): UsageError {
  return new UsageError(`expected ${wanted}, but found ${found ?? "nothing"}`);
}
