import { httpAddress, ociAddress, type Reach } from "../formats/reach.ts";
import { dockerHub, normalizeHost, type Repository } from "../model/image-reference.ts";
import type { Route } from "./transport.ts";

const dockerHubTokens = "https://auth.docker.io";

/** Keeps the redirects, links and token services of the repository at `base` within an app's reach. */
export function referralGuard(reach: Reach, repository: Repository, base: URL): Route["admit"] {
  return (url, { isForToken }) => {
    const [, path] =
      /^\/v2\/([\w./-]+)\/(?:manifests|blobs|tags|referrers)\/[\w.:-]+$/.exec(url.pathname) ?? [];
    const isOwnHost = url.origin === base.origin;
    if (isOwnHost && path === repository.path) return;
    const isOwnService = isOwnHost || (repository.host === dockerHub && url.origin === dockerHubTokens);
    if (isForToken && isOwnService) return;
    const role = `${repository.id} ${isForToken ? "wants a token from" : "refers to"} another address, and`;
    reach.enforce(role, httpAddress(url), path ? [ociAddress({ host: normalizeHost(url.host), path })] : []);
  };
}
