import { createBullBoard } from "@bull-board/api";
import { BullMQAdapter } from "@bull-board/api/bullMQAdapter";
import type { AppJob } from "@bull-board/api/typings/app";
import { FastifyAdapter } from "@bull-board/fastify";
import { hasRole } from "../../model/grants.ts";
import { splitLaneName } from "../../pipeline/lanes/lane.ts";
import type { Principal } from "../auth/principal.ts";
import type { RouteGroup, ServerContext } from "../context.ts";
import { offerSignIn, pageHeaders } from "./shell.ts";

/** Bull Board's buttons bypass lanes, so the routes behind them are never added. */
class ReadOnlyAdapter extends FastifyAdapter {
  override setApiRoutes(routes: Parameters<FastifyAdapter["setApiRoutes"]>[0]): FastifyAdapter {
    return super.setApiRoutes(routes.filter(({ method }) => method === "get"));
  }
}

const remoteStylesheet = /<link href="https:[^>]*>/g;
const outageScript = '<script type="module" src="/assets/queues.js"></script>';

/** As far as Bull Board's answers hold jobs. */
interface JobsAnswer {
  queues?: { jobs: AppJob[] }[];
  job?: AppJob;
}

export const bullBoardRoutes: RouteGroup = async (routes, context) => {
  const serverAdapter = new ReadOnlyAdapter();
  createBullBoard({
    queues: context.pipeline.queues().map((queue) => new BullMQAdapter(queue, { readOnlyMode: true })),
    serverAdapter,
    options: { uiConfig: { boardTitle: "Towline queues", miscLinks: [{ text: "Dashboard", url: "/" }] } },
  });
  routes.addHook("onRoute", (route) => {
    route.config = { ...route.config, access: "admin" };
    route.errorHandler = offerSignIn(context);
    const { handler } = route;
    // So that a Redis that is away is a 503 which names it.
    route.handler = function (request, reply) {
      return context.pipeline.withBackend(async () => handler.call(this, request, reply));
    };
  });
  routes.addHook("onRequest", async (_, reply) => {
    reply.headers(pageHeaders("base-uri 'self'", "style-src 'self' 'unsafe-inline'", "img-src 'self' data:"));
  });
  routes.addHook("preSerialization", async ({ principal }, _, payload: JobsAnswer) => {
    const { queues = [], job } = payload;
    const jobs = [...queues.flatMap(({ jobs }) => jobs), ...(job ? [job] : [])];
    await Promise.all(jobs.map((one) => describeJob(one, principal, context)));
    return payload;
  });
  // Its page asks Google for fonts, and goes on showing its last counts when it gets no answer.
  routes.addHook("onSend", async (_, reply, payload) =>
    typeof payload === "string" && `${reply.getHeader("content-type")}`.startsWith("text/html")
      ? payload.replace(remoteStylesheet, "").replace("</head>", `${outageScript}</head>`)
      : payload,
  );
  await routes.register(serverAdapter.registerPlugin(), { prefix: "/queues" });
};

/** A job carries only its deploy's id. */
async function describeJob(job: AppJob, principal: Principal, { pipeline }: ServerContext): Promise<void> {
  const id = String(job.data?.deploy);
  const name = await pipeline.withBackend(({ records }) => records.laneOf(id));
  const lane = name === undefined ? undefined : splitLaneName(name);
  if (!lane) job.name = "A deploy that is gone";
  else if (!hasRole(principal, "admin", lane)) job.name = "Another app's deploy";
  else {
    job.name = `${lane.app} at ${lane.target}`;
    job.externalUrl = { displayText: "See the deploy", href: `/deploys/${encodeURIComponent(id)}` };
  }
}
