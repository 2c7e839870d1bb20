import type { FastifyReply } from "fastify";

/** For a request that is held open: aborted when its sender leaves, the server stops, or `timeoutMs` is over. */
export function requestSignal({ raw }: FastifyReply, stopping: AbortSignal, timeoutMs?: number): AbortSignal {
  const controller = new AbortController();
  const end = (): void => {
    clearTimeout(timer);
    stopping.removeEventListener("abort", end);
    controller.abort();
  };
  const timer = timeoutMs === undefined ? undefined : setTimeout(end, timeoutMs);
  stopping.addEventListener("abort", end);
  raw.once("close", end);
  if (stopping.aborted || raw.destroyed) end();
  return controller.signal;
}
