import { fastify } from "fastify";
import type { ListenAddress } from "../../config/schema/server.ts";
import { messageOf, UsageError } from "../../model/errors.ts";
import type { Pipeline } from "../../pipeline/pipeline.ts";
import { scrape } from "./scrape.ts";

export interface Listener {
  url: string;
  close(): Promise<void>;
}

/** A worker's metrics and probes. They need no token, as they name no app and change nothing. */
export async function listenForScrapes(
  pipeline: Pipeline,
  { host, port }: ListenAddress,
  takesJobs: () => boolean,
): Promise<Listener> {
  const server = fastify({ forceCloseConnections: true, requestTimeout: 30_000 });
  server.get("/healthz", async () => ({ status: "ok" }));
  server.get("/readyz", async (_, reply) => {
    const message = takesJobs()
      ? await pipeline.probe().catch(messageOf)
      : "The worker is starting or stopping.";
    return message ? reply.code(503).send({ error: { message } }) : { status: "ok" };
  });
  server.get("/metrics", async (_, reply) => {
    const { type, text } = await scrape(pipeline);
    return reply.type(type).send(text);
  });
  const url = await server.listen({ host, port }).catch((error: unknown) => {
    throw new UsageError(`Cannot listen on ${host}:${port}: ${messageOf(error)}. Change --metrics-listen.`);
  });
  return { url, close: () => server.close() };
}
