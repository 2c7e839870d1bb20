import { stringify } from "yaml";
import type { Credentials } from "./api.ts";

/** A self-contained kubeconfig with one context, `sandbox`. */
export function kubeconfigFor({ server, ca, token }: Credentials, namespace?: string): string {
  const name = "sandbox";
  const cluster = { server, "certificate-authority-data": Buffer.from(ca).toString("base64") };
  return stringify({
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    clusters: [{ name, cluster }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
  });
}
