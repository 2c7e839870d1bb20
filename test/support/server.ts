import { pino } from "pino";
import { onTestFinished } from "vitest";
import { parseJson, stringifyJson } from "../../src/model/json.ts";
import { type ServerOptions, startServer } from "../../src/server/server.ts";
import { type PipelineSetup, testPipeline } from "./pipeline.ts";

/** One token for each role, whose value is `NAME-token`. */
export const roleTokens = ["viewer", "deployer", "admin"].map((role) => testToken(role, { role }));

export function testToken(name: string, rights: object) {
  return { name, token: `${name}-token`, ...rights };
}

export interface Call {
  /** The name of a token from `testToken`. */
  as?: string;
  /** Sent as JSON, or as it is if it is text or bytes. */
  body?: unknown;
  headers?: Record<string, string>;
}

/** A real server on a free loopback port, over a `testPipeline`. It has no tokens unless `tokens` gives some. */
export async function testServer(
  setup: PipelineSetup &
    Pick<ServerOptions, "groups"> & { tokens?: object[]; oidc?: object; grants?: object[] } = {},
) {
  const settings = { listen: "127.0.0.1:0", tokens: setup.tokens, oidc: setup.oidc, grants: setup.grants };
  const rig = await testPipeline({
    outlastsRedis: true,
    ...setup,
    config: { server: settings, ...setup.config },
  });
  const logger = pino({ level: "debug" }, { write: (line) => void rig.logLines.push(line) });
  const server = await startServer({ pipeline: rig.pipeline, logger, groups: setup.groups });
  onTestFinished(() => server.close());
  return { ...rig, server, url: server.url, call: caller(server.url) };
}

/** `call("POST /api/v1/deploys", {as: "admin", body})` gives the status, the headers, the text and its JSON. */
export function caller(url: string) {
  return async (route: string, { as, body, headers }: Call = {}) => {
    const [method, path] = route.split(" ");
    const isRaw = body === undefined || typeof body === "string" || Buffer.isBuffer(body);
    const response = await fetch(url + path, {
      method,
      body: isRaw ? body : stringifyJson(body),
      headers: {
        ...(as && { authorization: `Bearer ${as}-token` }),
        ...(body !== undefined && { "content-type": "application/json" }),
        ...headers,
      },
    });
    const text = await response.text();
    const isJson = text !== "" && response.headers.get("content-type")?.startsWith("application/json");
    // biome-ignore lint/suspicious/noExplicitAny: tests look into answers of every shape
    const json: any = isJson ? parseJson(text) : undefined;
    return { status: response.status, headers: response.headers, text, json };
  };
}
