import type { FastifyReply } from "fastify";

const checkEveryMs = 1000;

/**
 * For a request that is held open: aborted when its sender leaves or is no longer admitted, the server stops, or
 * `timeoutMs` is over.
 */
export function requestSignal(
  { raw, request }: FastifyReply,
  stopping: AbortSignal,
  timeoutMs?: number,
): AbortSignal {
  const controller = new AbortController();
  const end = (): void => {
    clearTimeout(timer);
    clearInterval(checks);
    stopping.removeEventListener("abort", end);
    controller.abort();
  };
  const timer = timeoutMs === undefined ? undefined : setTimeout(end, timeoutMs);
  const checks = setInterval(async () => (await request.isStillAdmitted()) || end(), checkEveryMs);
  stopping.addEventListener("abort", end);
  raw.once("close", end);
  if (stopping.aborted || raw.destroyed) end();
  return controller.signal;
}
