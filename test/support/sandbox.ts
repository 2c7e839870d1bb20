import { inject } from "vitest";

/** The cluster, registry and Redis that all live tests share: `{kubeconfig, server, registry, redisUrl}`. */
export function sandbox() {
  const shared = inject("sandbox");
  if (!shared) throw new Error("Only test/e2e and files named *.live.test.ts have a sandbox.");
  return shared;
}
