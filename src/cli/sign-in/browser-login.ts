import { randomBytes } from "node:crypto";
import { on } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { finished } from "node:stream/promises";
import { Login, SignInWays } from "../../api/sign-in.ts";
import { DeniedError, Transport } from "../../client/transport.ts";
import { sha256 } from "../../model/digest.ts";
import { messageOf, UsageError } from "../../model/errors.ts";
import { listenOnFreePort } from "../../sandbox/ports.ts";

const patienceMs = 10 * 60_000;

/** Has `visit` open a page, and waits on loopback for the browser to come back with a code that only this process can use. */
export async function logInByBrowser(server: string, visit: (url: string) => void): Promise<Login> {
  const transport = new Transport({ url: server });
  const { provider } = await transport.json(SignInWays, ["sign-in"]);
  const start = provider && URL.parse(provider.url, server);
  // It is handed to a program, which would open a file or an application too.
  if (!start || !/^https?:$/.test(start.protocol))
    throw new UsageError("That server has no server.oidc, so it takes only tokens. Set $TOWLINE_TOKEN.");

  const [state, verifier] = [randomBytes(32).toString("hex"), randomBytes(32).toString("hex")];
  const listener = createServer();
  const signal = AbortSignal.timeout(patienceMs);
  try {
    const port = `${await listenOnFreePort(listener)}`;
    const requests = on(listener, "request", { signal });
    start.search = `${new URLSearchParams({ port, state, challenge: sha256(verifier) })}`;
    visit(start.href);
    for await (const [request, response] of requests) {
      const query = queryOf(request);
      if (query?.get("state") !== state) {
        await answer(response, 400, "This is not the sign-in that Towline waits for.");
        continue;
      }
      try {
        const code = query.get("code");
        if (!code) throw new DeniedError(query.get("error") ?? "The browser brought no code.");
        const login = await transport.json(Login, ["login"], { method: "POST", body: { code, verifier } });
        await answer(
          response,
          200,
          `The command line is signed in as ${login.caller.name}. You can close this page.`,
        );
        return login;
      } catch (error) {
        await answer(response, 401, `You are not signed in. ${messageOf(error)}`);
        throw error;
      }
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    listener.close().closeAllConnections();
  }
  throw new UsageError(
    `No browser came back within ${patienceMs / 60_000} minutes. It must run on this machine.`,
  );
}

function queryOf({ url = "" }: IncomingMessage): URLSearchParams | undefined {
  return URL.parse(url, "http://localhost")?.searchParams;
}

function answer(response: ServerResponse, status: number, text: string): Promise<void> {
  const headers = { "content-type": "text/plain; charset=utf-8", "x-content-type-options": "nosniff" };
  return finished(response.writeHead(status, headers).end(text)).catch(() => {});
}
