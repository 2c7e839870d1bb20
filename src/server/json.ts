import type { FastifySchemaCompiler } from "fastify";
import type { z } from "zod";
import { messageOf } from "../model/errors.ts";
import { type Json, parseJson, stringifyJson } from "../model/json.ts";
import type { Routes } from "./context.ts";
import { HttpError } from "./errors.ts";

const maxDepth = 100;

/** JSON in and out through the codec that keeps big integers, and input checked by its route's Zod schemas. */
export function speakJson(server: Routes): void {
  server.removeAllContentTypeParsers();
  server.addContentTypeParser("application/json", { parseAs: "buffer" }, async (_: unknown, body: Buffer) =>
    body.length === 0 ? undefined : readBody(body),
  );
  server.setValidatorCompiler(validator);
  server.setSerializerCompiler(() => (payload) => stringifyJson(payload));
  server.setReplySerializer((payload) => stringifyJson(payload));
}

function readBody(body: Buffer): Json {
  let value: Json;
  try {
    value = parseJson(new TextDecoder("utf-8", { fatal: true }).decode(body));
  } catch (error) {
    throw new HttpError(400, `The body is not JSON: ${messageOf(error)}`);
  }
  if (isDeeperThan(maxDepth, value)) throw new HttpError(400, `The body is nested past ${maxDepth} levels.`);
  return value;
}

function isDeeperThan(depth: number, value: Json): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth === 0 || Object.values(value).some((inner) => isDeeperThan(depth - 1, inner));
}

const validator: FastifySchemaCompiler<z.ZodType> =
  ({ schema, httpPart = "request" }) =>
  (input: unknown) => {
    // An absent body reads as one without fields.
    const { data, error } = schema.safeParse(input ?? {});
    const [issue] = error?.issues ?? [];
    if (!issue) return { value: data };
    const { message } = (issue.code === "invalid_key" && issue.issues[0]) || issue;
    const isUnknown = issue.code === "unrecognized_keys";
    const field = [...issue.path, ...(isUnknown ? issue.keys.slice(0, 1) : [])].join(".") || httpPart;
    return {
      error: new HttpError(400, `${field}: ${isUnknown ? "there is no such field." : message}`, field),
    };
  };
