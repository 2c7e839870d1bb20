import { withoutUserInfo } from "../formats/git-url.ts";
import type { SecretSetting } from "./schema/fields.ts";
import type { ForgeKind, ForgeSetting } from "./schema/forge.ts";
import type { Secret } from "./secret.ts";

export interface ForgeConfig {
  kind: ForgeKind;
  /** Its key under `repositories`, without a password. */
  prefix: string;
  api: string | undefined;
  /** A token, or with `appId` a GitHub App's private key. */
  credential: Secret;
  appId: string | undefined;
  statuses: boolean;
}

export function wantsStatuses(config: {
  repositories: ReadonlyMap<string, { forge?: ForgeConfig | undefined }>;
}): boolean {
  return [...config.repositories.values()].some(({ forge }) => forge?.statuses);
}

export function buildForge(
  prefix: string,
  { forge, password }: { forge?: ForgeSetting | undefined; password?: SecretSetting | undefined },
  secret: (setting: SecretSetting) => Secret,
): ForgeConfig | undefined {
  const credential = forge?.app?.privateKey ?? forge?.token ?? password;
  if (!forge || credential === undefined) return undefined;
  const { kind, api, app, statuses = true } = forge;
  return {
    ...{ kind, statuses, prefix: withoutUserInfo(prefix) },
    api: api?.replace(/\/+$/, ""),
    credential: secret(credential),
    appId: app && String(app.id),
  };
}
