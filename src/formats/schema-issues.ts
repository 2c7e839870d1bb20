import type { z } from "zod";
import type { JsonPath } from "../model/json.ts";

export interface SchemaIssue {
  path: JsonPath;
  message: string;
  /** The unknown key, for a finding about one. */
  key?: string;
}

const typeNames: Record<string, string> = {
  object: "a map",
  record: "a map",
  array: "a list",
  boolean: "true or false",
};

/** Words the issues that a schema has no message for. It never repeats a value, which may be a secret. */
export function issueMessage(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "invalid_value") return `must be one of: ${issue.values.join(", ")}.`;
  if (issue.code !== "invalid_type") return undefined;
  const expected = typeNames[issue.expected] ?? `a ${issue.expected}`;
  if (issue.input === undefined) return `is missing. It must be ${expected}.`;
  if (issue.input === null)
    return `has no value. It must be ${expected === "a map" ? "a map, or {}" : expected}.`;
  if (issue.expected === "string" && typeof issue.input !== "object") {
    const read = typeof issue.input === "boolean" ? "true or false" : "a number";
    return `must be a string, but YAML reads it as ${read}. Put it in quotes.`;
  }
  return `must be ${expected}.`;
}

/** Flattens zod's issues: one finding for each unknown key, and a union's from the branch that was meant. */
export function flattenIssues(issues: readonly z.core.$ZodIssue[], base: JsonPath = []): SchemaIssue[] {
  return issues.flatMap((issue): SchemaIssue[] => {
    const path = [...base, ...issue.path.map((step) => (typeof step === "number" ? step : String(step)))];
    if (issue.code === "invalid_key") return flattenIssues(issue.issues, path);
    if (issue.code === "unrecognized_keys") {
      const messages = issue.message.split("\n");
      return issue.keys.map((key, index) => ({ path, key, message: messages[index] ?? issue.message }));
    }
    const meant = issue.code === "invalid_union" && issue.errors.find((branch) => !isOtherType(branch));
    return meant ? flattenIssues(meant, path) : [{ path, message: issue.message }];
  });
}

function isOtherType(issues: readonly z.core.$ZodIssue[]): boolean {
  return issues.some(
    (issue) =>
      issue.path.length === 0 &&
      (issue.code === "invalid_type" || (issue.code === "invalid_union" && issue.errors.every(isOtherType))),
  );
}
