import { z } from "zod";
import { PermanentError, TransientError } from "../../model/errors.ts";
import { SecretMask } from "../../model/secret-mask.ts";
import { readJson } from "../../registry/reply.ts";
import type { Account } from "./account.ts";
import { errorOf, nextPage, type Reply } from "./reply.ts";
import type { Method, Transport } from "./transport.ts";

export interface Connection {
  /** The API's address, without a final slash. */
  root: string;
  /** The key under `repositories`, for messages. */
  prefix: string;
  ca: string | undefined;
  account: Account;
  transport: Transport;
}

export interface Bearer {
  token(): string | Promise<string>;
  /** Is told that the forge has turned the token down. */
  forget?(): void;
}

const maxPages = 100;

/** A forge's JSON API, as one bearer of a token. All three take it in the same header. */
export class Api {
  constructor(
    private readonly connection: Connection,
    private readonly bearer: Bearer,
    private readonly headers: Record<string, string> = {},
  ) {}

  get<T>(path: string, schema: z.ZodType<T>): Promise<T> {
    return this.call("GET", path, schema);
  }

  async call<T>(method: Method, path: string, schema: z.ZodType<T>, body?: object): Promise<T> {
    return read(method, await this.send(method, path, body), schema);
  }

  /** All pages, or an error. `path` has a query. */
  async list<T>(path: string, item: z.ZodType<T>): Promise<T[]> {
    const items: T[] = [];
    for (let page = 1; page <= maxPages; page++) {
      const reply = await this.send("GET", `${path}&page=${page}`);
      items.push(...read("GET", reply, z.array(item)));
      const next = nextPage(reply);
      if (next === undefined) return items;
      if (next !== page + 1)
        throw new TransientError(`${nameOf("GET", reply)} gave a link that is not to its next page.`);
    }
    throw new PermanentError(
      `GET ${this.connection.root}${path} has more than the limit of ${maxPages} pages.`,
    );
  }

  /** Gives a success, whose body is not looked at. */
  async send(method: Method, path: string, body?: object): Promise<Reply> {
    const { root, prefix, ca, account, transport } = this.connection;
    const token = await this.bearer.token();
    const headers = {
      accept: "application/json",
      "user-agent": "towline",
      ...this.headers,
      ...(body && { "content-type": "application/json" }),
      authorization: `Bearer ${token}`,
    };
    const message = { method, headers, body: body && JSON.stringify(body) };
    const reply = await account.call(() => transport.send(new URL(root + path), message, ca));
    if (reply.status < 300) return reply;
    if (reply.status === 401) this.bearer.forget?.();
    throw errorOf(nameOf(method, reply), reply, new SecretMask([token]), prefix);
  }
}

function read<T>(method: Method, reply: Reply, schema: z.ZodType<T>): T {
  const json = readJson(reply.body, z.unknown());
  const result = schema.safeParse(json);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  const fault =
    json === undefined
      ? "is not JSON"
      : `is wrong at ${issue?.path.join(".") || "its top"}: ${issue?.message}`;
  throw new TransientError(`The answer to ${nameOf(method, reply)} ${fault}.`);
}

function nameOf(method: Method, { url }: Reply): string {
  return `${method} ${url.origin}${url.pathname}`;
}

/** A path, with each value as one segment. */
export function at(texts: TemplateStringsArray, ...values: (string | number)[]): string {
  // A URL resolves these two however they are spelled.
  const dots = values.find((value) => value === "." || value === "..");
  if (dots) throw new PermanentError(`A forge cannot be asked about the name "${dots}".`);
  return String.raw(texts, ...values.map((value) => encodeURIComponent(value)));
}
