import { setTimeout as sleep } from "node:timers/promises";
import type { FastifyRequest } from "fastify";
import { z } from "zod";
import type { AuditEntry } from "../model/audit.ts";
import { sha256 } from "../model/digest.ts";
import { note } from "../pipeline/audit/note.ts";
import type { Principal } from "./auth/principal.ts";
import type { ServerContext, Service } from "./context.ts";

const copyEveryMs = 500;
const hourMs = 3_600_000;

const Name = z.string().min(1).max(253).optional().catch(undefined);
/** What a request that was denied, and perhaps never checked, says of its lane. */
const Named = z.object({ app: Name, target: Name, id: Name }).catch({});

/** Copies each entry to the log of one server, whichever process made it and whenever. */
export const copyAuditToLog: Service = async ({ pipeline, logger: own, stopping }) => {
  const { audit, store } = pipeline.backend;
  // A server that logs only warnings would otherwise take entries, and drop them.
  const logger = own.child({}, { level: own.level === "silent" ? own.level : "info" });
  const copy = (): Promise<boolean> =>
    audit
      .passOn((event) => logger.info({ audit: event }, "Audit"))
      .catch((error: unknown) => {
        // The connection reports an outage itself.
        if (store.keyspace.redis.status !== "ready") return false;
        throw error;
      });
  while (!stopping.aborted) {
    if (!(await copy())) await sleep(copyEveryMs, undefined, { signal: stopping }).catch(() => {});
  }
  await copy();
};

/** Records a 403, if it is known whom it was given to. */
export async function noteDenial(
  context: ServerContext,
  request: FastifyRequest,
  reason: string,
): Promise<void> {
  const principal: Principal | undefined = request.principal;
  if (!principal) return;
  const route = `${request.method} ${request.routeOptions.url}`;
  const entry: AuditEntry = {
    ...{
      by: principal.name,
      via: "api",
      action: "request",
      outcome: "denied",
      reason,
      route,
      from: request.ip,
    },
    ...(await subjectOf(context, request).catch(() => ({}))),
  };
  // A page or a scraper that may not read keeps asking.
  const name = sha256(JSON.stringify({ ...entry, from: undefined }));
  const reads = request.method === "GET" || request.method === "HEAD";
  await note(context, entry, reads ? { name, most: 1, periodMs: hourMs } : undefined);
}

async function subjectOf(
  { pipeline }: ServerContext,
  { params, body, query }: FastifyRequest,
): Promise<Pick<AuditEntry, "app" | "target" | "deploy" | "rollout">> {
  const { records, rollouts } = pipeline.backend;
  const { id } = Named.parse(params);
  const deploy = id === undefined ? undefined : await records.findWithoutObjects(id);
  if (deploy) return { app: deploy.terms.app, target: deploy.terms.target, deploy: id };
  const [rollout] = await rollouts.storage.findAll(id === undefined ? [] : [id]);
  if (rollout) return { app: rollout.app, rollout: id };
  const named = [params, body, query].map((part) => Named.parse(part));
  return { app: named.find(({ app }) => app)?.app, target: named.find(({ target }) => target)?.target };
}
