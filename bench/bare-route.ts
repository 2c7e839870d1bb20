// The least that a webhook can do: a process whose route adds one job. It takes its own port, then Redis's.
import { Queue } from "bullmq";
import { fastify } from "fastify";
import { Redis } from "ioredis";
import { loopback } from "../src/sandbox/ports.ts";

const [port, redisPort] = process.argv.slice(2);
const queue = new Queue("bare", { connection: new Redis(Number(redisPort), loopback) });

await fastify()
  .get("/readyz", async () => "")
  .post<{ Body: { after: string } }>("/webhooks/github", async ({ body }, reply) => {
    const { id } = await queue.add("push", { after: body.after });
    return reply.code(202).send({ id });
  })
  .listen({ host: loopback, port: Number(port) });
