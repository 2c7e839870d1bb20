import type { Declared } from "./declared.ts";

export interface Account {
  name: string;
  namespace: string;
}

/** Flux's installers bind these to cluster-admin. Where Towline has taken Flux's place, they no longer exist. */
const fluxAccounts = ["kustomize-controller", "helm-controller", "flux-operator"];

/** A value of another type counts as a name too, so that it is refused and not taken for none. */
export function namedAccount(resource: Declared): string | undefined {
  const name = resource.at("spec", "serviceAccountName") ?? "";
  return typeof name === "string" ? name || undefined : "?";
}

/** `home` is the namespace that Flux runs in. */
export function unlessFluxItself(account: Account, home: string): Account | undefined {
  return account.namespace === home && fluxAccounts.includes(account.name) ? undefined : account;
}
