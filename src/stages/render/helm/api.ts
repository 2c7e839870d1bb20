import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { messageOf, PermanentError } from "../../../model/errors.ts";
import { type JsonMap, stringifyJson } from "../../../model/json.ts";
import type { ServedKind } from "../../../model/object.ts";
import { apiVersionOf } from "./capabilities.ts";
import type { Lookups } from "./lookups.ts";

interface View {
  version: string;
  kinds: readonly ServedKind[];
  /** Absent when every lookup is to find nothing. */
  lookups: Lookups | undefined;
}

/**
 * Lends `use` a kubeconfig for a read-only stand-in for the API server, on loopback. Helm thus needs no
 * credentials, sees exactly these kinds, and reads nothing without its being recorded.
 */
export async function withHelmApi<T>(view: View, use: (kubeconfig: string) => Promise<T>): Promise<T> {
  // Helm sends no token over plain HTTP, so the secret that keeps other local users out is in the path.
  const prefix = `/${randomUUID()}/`;
  let passing: unknown;
  const server = createServer(async ({ method, url = "" }, response) => {
    let reply: [code: number, body: JsonMap];
    try {
      const [path = "", query] = url.slice(prefix.length).split("?");
      const steps = path.split("/").filter(Boolean).map(decodeURIComponent);
      // Only discovery sets a timeout. A lookup of a kind that Helm did not find goes to its paths too.
      const answer = path === "version" || query?.includes("timeout=") ? discover : look;
      const body = method === "GET" && url.startsWith(prefix) ? await answer(steps, view) : undefined;
      reply = body ? [200, body] : refusal(404, "NotFound", "not found");
    } catch (error) {
      if (!(error instanceof PermanentError)) passing = error;
      reply = refusal(403, "Forbidden", messageOf(error));
    }
    response.writeHead(reply[0], { "content-type": "application/json" }).end(stringifyJson(reply[1]));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  try {
    const address = server.address();
    return await use(
      kubeconfigFor(`http://127.0.0.1:${typeof address === "object" && address?.port}${prefix}`),
    );
  } catch (error) {
    // Helm's report of a lookup that met an outage would end the deploy for good.
    throw passing ?? error;
  } finally {
    server.close();
    server.closeAllConnections();
  }
}

function kubeconfigFor(server: string): string {
  const name = "towline";
  const contexts = [{ name, context: { cluster: name } }];
  return JSON.stringify({ "current-context": name, clusters: [{ name, cluster: { server } }], contexts });
}

function refusal(code: number, reason: string, message: string): [number, JsonMap] {
  return [code, { apiVersion: "v1", kind: "Status", status: "Failure", code, reason, message }];
}

function discover([root, ...steps]: string[], { version, kinds }: View): JsonMap {
  if (root === "version") {
    const [major = "", minor = ""] = version.match(/\d+/g) ?? [];
    return { major, minor, gitVersion: version };
  }
  if (steps.length === 0)
    return root === "api" ? { kind: "APIVersions", versions: ["v1"] } : groupList(kinds);
  const groupVersion = steps.join("/");
  // Helm finds a resource by its kind, so the kind serves as its name.
  const resources = kinds
    .filter((kind) => apiVersionOf(kind) === groupVersion)
    .map(({ kind, namespaced }) => ({ name: kind, kind, namespaced, verbs: ["get", "list"] }));
  return { kind: "APIResourceList", groupVersion, resources };
}

async function look([root, ...steps]: string[], { kinds, lookups }: View): Promise<JsonMap | undefined> {
  const apiVersion = steps.splice(0, root === "api" ? 1 : 2).join("/");
  const [, namespace = ""] = steps[0] === "namespaces" ? steps.splice(0, 2) : [];
  const [kind = "", name = ""] = steps;
  const isServed = kinds.some((served) => served.kind === kind && apiVersionOf(served) === apiVersion);
  return isServed ? lookups?.ask({ apiVersion, kind, namespace, name }) : undefined;
}

function groupList(kinds: readonly ServedKind[]): JsonMap {
  const groups = new Map<string, Set<string>>();
  for (const { group, version } of kinds)
    if (group) groups.set(group, (groups.get(group) ?? new Set<string>()).add(version));
  return {
    kind: "APIGroupList",
    groups: [...groups].map(([name, versions]) => ({
      name,
      versions: [...versions].map((version) => ({ groupVersion: `${name}/${version}`, version })),
    })),
  };
}
