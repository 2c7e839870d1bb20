import type { IncomingHttpHeaders } from "node:http";
import type { z } from "zod";
import { messageOf } from "../../model/errors.ts";
import { HttpError } from "../errors.ts";

/** A body may hold millions of wrong items, and an issue for each would take gigabytes. */
const firstIssueOnly: z.core.ParseContextInternal<z.core.$ZodIssue> = { abortEarly: true };

/** One request to a webhook route. Its body is not parsed until a sender asks, which is after verifying it. */
export class Delivery {
  #payload: unknown;

  constructor(
    private readonly headers: IncomingHttpHeaders,
    private readonly url: string,
    readonly body: Buffer,
  ) {}

  /** Empty if it is absent, as are `query` and the credentials. */
  header(name: string): string {
    return String(this.headers[name] ?? "");
  }

  query(name: string): string {
    return URL.parse(this.url, "http://host")?.searchParams.get(name) ?? "";
  }

  get bearerToken(): string {
    return /^Bearer +(.+)$/i.exec(this.header("authorization"))?.[1] ?? "";
  }

  get basicPassword(): string {
    const [, pair = ""] = /^Basic +(.+)$/i.exec(this.header("authorization")) ?? [];
    return Buffer.from(pair, "base64").toString().split(":").slice(1).join(":");
  }

  /** The header that names the event. */
  event(name: string): string {
    const event = this.header(name.toLowerCase());
    if (event) return event;
    throw new HttpError(400, `The header ${name} is missing.`, name);
  }

  /** The JSON text: the body, or a form's field `payload`. curl calls any body a form. */
  get text(): string {
    const text = this.body.toString();
    const isForm = this.header("content-type").toLowerCase().startsWith("application/x-www-form-urlencoded");
    return (isForm ? new URLSearchParams(text).get("payload") : null) ?? text;
  }

  read<T>(schema: z.ZodType<T>): T {
    this.#payload ??= parse(this.text);
    const result = schema.safeParse(this.#payload, firstIssueOnly);
    if (result.success) return result.data;
    const [issue] = result.error.issues;
    const field = issue?.path.join(".") || "body";
    throw new HttpError(400, `${field}: ${issue?.message}`, field);
  }
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text.replace(/^\uFEFF/, ""));
  } catch (error) {
    throw new HttpError(400, `The body is not JSON: ${messageOf(error)}`, "body");
  }
}
