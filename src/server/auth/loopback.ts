import type { IncomingHttpHeaders } from "node:http";
import { isLoopback } from "../../model/loopback.ts";

/** DNS rebinding reaches a loopback server under the name of the page that does it. */
export function isAddressedToLoopback({ host }: IncomingHttpHeaders): boolean {
  return isLoopback(URL.parse(`http://${host}`)?.hostname ?? "");
}

/** Whether a browser sent this for a page from elsewhere. Following a link is harmless, so it does not count. */
export function isCrossSite(method: string, headers: IncomingHttpHeaders): boolean {
  const { origin, host, "sec-fetch-site": site, "sec-fetch-dest": destination } = headers;
  if (method === "GET" && destination === "document") return false;
  if (site !== undefined) return site !== "same-origin" && site !== "none";
  return origin !== undefined && URL.parse(origin)?.host !== host;
}
