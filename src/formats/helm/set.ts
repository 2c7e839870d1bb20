import { PermanentError } from "../../model/errors.ts";
import { isMap, type Json, type JsonMap } from "../../model/json.ts";

/** Helm's own limits. */
const maxIndex = 65_536;
const maxDepth = 30;

const key = String.raw`(?:[^=,.[\\]|\\.)+(?:\[\d+\])*`;
const item = String.raw`(?:[^,\\]|\\.)*`;
const assignment = String.raw`(${key}(?:\.${key})*)=(?:\{((?:[^}\\]|\\.)*)\},?|(?!\{)(${item})(?:,|$))`;

/** Reads Helm's `--set` syntax: `a.b=1,c={x,y},d[0]=true`. Errors quote no value. */
export function parseSet(text: string): JsonMap {
  const pattern = new RegExp(assignment, "sy");
  let values: Json = {};
  for (let count = 1; pattern.lastIndex < text.length; count++) {
    const [, path, list, scalar = ""] = pattern.exec(text) ?? [];
    if (path === undefined) {
      throw new PermanentError(
        `Assignment ${count} is not KEY=VALUE, as in a.b=1, c={x,y} or d[0]=true. Write \\, for a comma in a value.`,
      );
    }
    const items = list?.matchAll(new RegExp(`(?:^|,)(${item})`, "gs"));
    const value = items ? [...items].map(([, one = ""]) => typed(one)) : typed(scalar);
    values = assigned(values, stepsOf(path), value, path);
  }
  return isMap(values) ? values : {};
}

/** The path that `--set` reads back as these keys and indices. */
export function formatSetPath(steps: readonly (string | number)[]): string {
  const spelled = steps.map((step) =>
    typeof step === "number" ? `[${step}]` : `.${step.replace(/[=,.[\\]/g, "\\$&")}`,
  );
  return spelled.join("").slice(1);
}

function stepsOf(path: string): (string | number)[] {
  const steps = [...path.matchAll(/\[(\d+)\]|(?:[^.[\\]|\\.)+/gs)].map(([name, index]) =>
    index === undefined ? unescaped(name) : Number(index),
  );
  if (steps.length > maxDepth || steps.some((step) => typeof step === "number" && step > maxIndex)) {
    throw new PermanentError(`${path} is past the limits of ${maxDepth} levels and index ${maxIndex}.`);
  }
  return steps;
}

function assigned(
  into: Json | undefined,
  [step, ...rest]: (string | number)[],
  value: Json,
  path: string,
): Json {
  if (step === undefined) return value;
  const parent = into ?? (typeof step === "number" ? [] : {});
  if (typeof step === "string" && isMap(parent)) {
    const child = Object.hasOwn(parent, step) ? parent[step] : undefined;
    return { ...parent, [step]: assigned(child, rest, value, path) };
  }
  if (typeof step === "number" && Array.isArray(parent)) {
    while (parent.length < step) parent.push(null);
    parent[step] = assigned(parent[step], rest, value, path);
    return parent;
  }
  throw new PermanentError(`${path} leads into an earlier value of another type. Remove one of them.`);
}

function typed(spelled: string): Json {
  const text = unescaped(spelled);
  if (/^(?:true|false|null)$/i.test(text)) return JSON.parse(text.toLowerCase());
  if (!/^(?:0|[-+]\d{1,30}|[1-9]\d{0,18})$/.test(text)) return text;
  const integer = BigInt(text);
  if (BigInt.asIntN(64, integer) !== integer) return text;
  return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
}

function unescaped(text: string): string {
  return text.replace(/\\(.)/gs, "$1");
}
