import type { RegistryConfig } from "../../src/config/config.ts";
import { Secret } from "../../src/config/secret.ts";
import { parseRepository } from "../../src/model/image-reference.ts";
import { SecretMask } from "../../src/model/secret-mask.ts";
import { Registries } from "../../src/registry/client.ts";
import { account } from "./servers.ts";

export const login = { username: account.username, password: new Secret(account.password) };

/** A client for `shop/api` on `host`, over plain HTTP unless the settings say otherwise. */
export function open(
  host: string,
  settings: Partial<RegistryConfig> = {},
  { env = {}, timeoutMs = 20_000, secrets = new SecretMask() } = {},
) {
  const repository = parseRepository(`${host}/shop/api`);
  if (!repository) throw new Error(`${host} is no host.`);
  const config = { registries: new Map([[host, { insecure: true, ...settings }]]) };
  const signal = new AbortController().signal;
  return new Registries({ env, timeoutMs }).open(repository, { config, secrets, signal });
}
