import { setMaxListeners } from "node:events";

/** Calls `listener` if the signal aborts before `work` ends. `AbortSignal.any` costs as much as a request. */
export async function whileWatching<T>(
  signal: AbortSignal | undefined,
  listener: () => void,
  work: Promise<T>,
): Promise<T> {
  if (!signal) return work;
  // One deploy may have a thousand requests under way.
  setMaxListeners(0, signal);
  if (signal.aborted) listener();
  signal.addEventListener("abort", listener);
  try {
    return await work;
  } finally {
    signal.removeEventListener("abort", listener);
  }
}

/** Stops waiting when the signal aborts. The work goes on, since others may share it. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    whileWatching(signal, () => reject(signal?.reason), work).then(resolve, reject);
  });
}
