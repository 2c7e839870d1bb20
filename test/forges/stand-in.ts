import type { IncomingHttpHeaders } from "node:http";
import { receiver } from "../support/receiver.ts";

/** An answer other than 200 with JSON. */
export class Answer {
  constructor(
    readonly status: number,
    readonly body: unknown = "",
    readonly headers: Record<string, string> = {},
  ) {}
}

/** In place of an answer. */
export const hangUp = Symbol("hang up");

export interface Call {
  route: string;
  query: Record<string, string>;
  headers: IncomingHttpHeaders;
  // biome-ignore lint/suspicious/noExplicitAny: tests look into bodies of every shape
  body: any;
}

/** By `METHOD /path`, where a final `*` is any segment: what to answer, or a function that gives it. */
export type Routes = Record<string, object | ((call: Call) => unknown)>;

const pageSize = 2;

/** A forge's API on loopback. It pages lists as GitHub and GitLab do, and answers other routes with 404. */
export async function standIn(routes: Routes) {
  const calls: Call[] = [];
  const server = await receiver((count, response) => {
    const { path, headers, body } = server.requests[count - 1];
    const url = new URL(path, server.url);
    const route = `${response.req.method} ${url.pathname}`;
    const call = {
      route,
      query: Object.fromEntries(url.searchParams),
      headers,
      body: body && JSON.parse(body),
    };
    calls.push(call);
    const given =
      routes[route] ?? routes[route.replace(/[^/]+$/, "*")] ?? new Answer(404, { message: "Not Found" });
    void Promise.resolve(typeof given === "function" ? given(call) : given).then((value) => {
      if (value === hangUp) return void response.destroy();
      const answer = value instanceof Answer ? value : paged(value, url);
      response.writeHead(answer.status, answer.headers);
      response.end(typeof answer.body === "string" ? answer.body : JSON.stringify(answer.body));
    });
    return undefined;
  });
  return { url: server.url, calls, routes };
}

function paged(value: unknown, url: URL) {
  if (!Array.isArray(value)) return new Answer(200, value);
  const page = Number(url.searchParams.get("page") ?? 1);
  const link = (number: number, relation: string) =>
    `<${url.origin}${url.pathname}?page=${number}>; rel="${relation}"`;
  const links = [link(1, "first"), ...(value.length > page * pageSize ? [link(page + 1, "next")] : [])];
  return new Answer(200, value.slice((page - 1) * pageSize, page * pageSize), { link: links.join(", ") });
}
