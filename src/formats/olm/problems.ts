import { z } from "zod";
import { PermanentError } from "../../model/errors.ts";
import { isMap, type Json, type JsonMap, type JsonPath } from "../../model/json.ts";
import { describeOrigin } from "../../model/object.ts";
import type { SourceDocument } from "../manifests/manifest.ts";
import { flattenIssues, issueMessage } from "../schema-issues.ts";

export type DocumentOrigin = SourceDocument["origin"];

/** Gathers what is wrong with a bundle, so that one run can tell all of it. Each names its file. */
export class Problems {
  readonly messages: string[] = [];

  report(place: DocumentOrigin, message: string): undefined {
    this.messages.push(`${describeOrigin(place)}: ${message}`);
  }

  /** Nothing if `value`, which lies at `path` in its document, does not fit the schema. */
  parse<T>(
    schema: z.ZodType<T>,
    value: Json | undefined,
    place: DocumentOrigin,
    path: JsonPath = [],
  ): T | undefined {
    const { data, error } = schema.safeParse(value, { error: issueMessage });
    for (const finding of flattenIssues(error?.issues ?? [], path)) {
      this.report(place, `${describePath(finding.path)} ${finding.message}`);
    }
    return data;
  }

  /** Nothing if `read` refuses its input. Its error must name the file. */
  attempt<T>(read: () => T): T | undefined {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof PermanentError)) throw error;
      this.messages.push(error.message);
      return undefined;
    }
  }
}

export function bundleError(messages: readonly string[]): PermanentError {
  const heading = messages.length > 1 ? [`The bundle has ${messages.length} problems:`] : [];
  return new PermanentError([...heading, ...messages].join("\n  "));
}

function describePath(path: JsonPath): string {
  const steps = path.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`));
  return steps.join("").replace(/^\./, "");
}

// OLM decodes into Go structs, to which a field that is absent or null is an empty one.

export const text = z.preprocess((value) => value ?? "", z.string());

export function list<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.preprocess((value) => value ?? [], z.array(item));
}

export function struct<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  return z.preprocess((value) => value ?? {}, z.object(shape));
}

export const textMap = z.preprocess((value) => value ?? {}, z.record(z.string(), text));

export const name = z.string().min(1, "must not be empty.");

/** A map that must have this shape, and is kept whole, as it was written. */
export function verbatim(shape: z.ZodRawShape = {}): z.ZodType<JsonMap> {
  return z.custom<Json>().transform((value, context) => {
    for (const { path, message } of z.object(shape).safeParse(value, { error: issueMessage }).error?.issues ??
      []) {
      context.addIssue({ code: "custom", path, message });
    }
    return isMap(value) ? value : z.NEVER;
  });
}
