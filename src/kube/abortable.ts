/** Stops waiting when the signal aborts. The work goes on, since others may share it. */
export function abortable<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  // A signal of its own, so that a thousand requests do not each add a listener to the caller's.
  const own = AbortSignal.any([signal]);
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(own.reason);
    if (own.aborted) abort();
    own.addEventListener("abort", abort);
    work.then(resolve, reject).finally(() => own.removeEventListener("abort", abort));
  });
}
