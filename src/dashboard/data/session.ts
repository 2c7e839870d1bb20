import { api, signedOut } from "./api.ts";

/** A hidden window asks the server nothing, so it would not learn that the session has ended. */
const windows = new BroadcastChannel(signedOut);

export async function signOut(): Promise<void> {
  await api.signOut();
  windows.postMessage(null);
  dispatchEvent(new Event(signedOut));
}

/** Calls `leave` when the session ends, in this window or another. Gives the function that stops listening. */
export function onSignedOut(leave: () => void): () => void {
  const listening = new AbortController();
  addEventListener(signedOut, leave, { signal: listening.signal });
  windows.addEventListener("message", leave, { signal: listening.signal });
  return () => listening.abort();
}
