import type { Json } from "../../model/json.ts";
import { maxDepth } from "./fault.ts";
import { checkJsonTokens } from "./size.ts";

export interface LeadingJson {
  /** From the start of the input to the object's closing brace. */
  text: string;
  /** Absent where the native parser, which is far faster, would round a number or pass a limit. */
  value: Json | undefined;
}

/** The JSON object that `input` starts with, if it does. Another may follow with nothing in between. */
export function leadingJson(input: string): LeadingJson | undefined {
  if (!/^\s*\{/.test(input)) return undefined;
  let [depth, quoted, exact, tokens] = [0, false, true, 0];
  for (const { 0: token, index } of input.matchAll(/\\.|["{}[\],]|\d{16}|\d[eE]|-0/g)) {
    if (token === '"') quoted = !quoted;
    if (quoted || token === '"') continue;
    checkJsonTokens(++tokens);
    if (token === ",") continue;
    if (token === "{" || token === "[") exact = ++depth <= maxDepth && exact;
    else if (token !== "}" && token !== "]") exact = false;
    else if (--depth === 0) return parsed(input.slice(0, index + 1), exact);
  }
  return undefined;
}

function parsed(text: string, exact: boolean): LeadingJson | undefined {
  try {
    const value: Json = JSON.parse(text);
    return { text, value: exact ? value : undefined };
  } catch {
    // YAML's flow style starts with a brace too.
    return undefined;
  }
}
