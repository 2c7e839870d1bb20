import { readFile } from "node:fs/promises";
import { messageOf, PermanentError } from "../../model/errors.ts";
import type { ClusterAccess, ClusterCredential } from "./access.ts";
import type { PluginTerminal } from "./exec-plugin.ts";
import type { UserEntry } from "./kubeconfig-file.ts";

export type CredentialSource = (signal: AbortSignal) => Promise<ClusterCredential>;

/** The kubelet replaces a service account's token long before it expires. */
const tokenFileLifeMs = 60_000;

/** A cluster's current credential: obtained once for all requests, and again when it expires or is refused. */
export class ClusterCredentials {
  readonly #source: CredentialSource;
  readonly #closed: AbortSignal;
  #held: ClusterCredential | undefined;
  #coming: Promise<ClusterCredential> | undefined;

  constructor(cluster: string, access: ClusterAccess, closed: AbortSignal, terminal?: PluginTerminal) {
    this.#source = sourceFor(cluster, access, terminal);
    this.#closed = closed;
  }

  async current(): Promise<ClusterCredential> {
    if (this.#held && Date.now() < (this.#held.expiresAt ?? Infinity)) return this.#held;
    this.#coming ??= this.#obtain();
    return this.#coming;
  }

  /** Many requests may report one credential; only the first report counts. */
  refused(credential: ClusterCredential): void {
    if (this.#held === credential) this.#held = undefined;
  }

  async #obtain(): Promise<ClusterCredential> {
    try {
      this.#held = await this.#source(this.#closed);
      return this.#held;
    } finally {
      this.#coming = undefined;
    }
  }
}

/** In kubectl's order of precedence. */
function sourceFor(
  cluster: string,
  access: ClusterAccess,
  terminal: PluginTerminal | undefined,
): CredentialSource {
  const { cert, key, user } = access;
  const { token, tokenFile, username, password = "", exec, "auth-provider": provider } = user;
  const fixed =
    (authorization?: string): CredentialSource =>
    async () => ({ cert, key, authorization });
  if (tokenFile) {
    return async () => {
      const latest = await readFile(tokenFile, "utf8").catch((error: unknown) => {
        if (token) return token;
        throw new PermanentError(`The token file for cluster ${cluster} cannot be read: ${messageOf(error)}`);
      });
      return { cert, key, authorization: `Bearer ${latest.trim()}`, expiresAt: Date.now() + tokenFileLifeMs };
    };
  }
  if (token) return fixed(`Bearer ${token.trim()}`);
  if (username) return fixed(`Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`);
  if (exec && !cert) {
    return async (signal) => {
      const { runExecPlugin } = await import("./exec-plugin.ts");
      return runExecPlugin(exec, { cluster, access, signal, terminal });
    };
  }
  if (!provider) return fixed();
  if (provider.name !== "oidc") {
    throw new PermanentError(
      `The kubeconfig for cluster ${cluster} uses the auth provider "${provider.name}", which Kubernetes has removed. Use your provider's exec plugin.`,
    );
  }
  // The provider's settings take in each refreshed token, so they are copied.
  const settings = { ...provider.config };
  return async (signal) => {
    const { oidcCredential } = await import("./oidc.ts");
    return { cert, key, ...(await oidcCredential(settings, cluster, signal)) };
  };
}

export function impersonationHeaders(user: UserEntry): Record<string, string | string[] | undefined> {
  const extras = Object.entries(user["as-user-extra"] ?? {});
  return {
    "impersonate-user": user.as,
    "impersonate-uid": user["as-uid"],
    "impersonate-group": user["as-groups"],
    ...Object.fromEntries(
      extras.map(([key, values]) => [`impersonate-extra-${encodeURIComponent(key)}`, values]),
    ),
  };
}
