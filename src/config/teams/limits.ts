import { matchesAny } from "../../model/pattern.ts";
import { sourceFacts } from "../../model/spec/source.ts";
import { withTemplates } from "../../model/spec/spec.ts";
import type { Limits } from "../../model/team.ts";
import { isKeys } from "../app/lay-over.ts";
import type { Config } from "../config.ts";
import type { ProviderConfig } from "../discover.ts";
import type { TeamConfig } from "./teams.ts";

/** A team's limits for one app, with what the main config itself gives that app. */
export function teamLimits(
  team: TeamConfig,
  { app, provider }: { app: string; provider: ProviderConfig | undefined },
  config: Config,
): Limits {
  const { limits } = team;
  const { sources, sopsKeys = [] } = limits;
  const repositories = [...config.discover.values()].flatMap((one) =>
    one.team === team.name ? (sourceFacts(one.root).location ?? []) : [],
  );
  return {
    ...limits,
    sources: sources && [...sources, ...repositories],
    sopsKeys: [
      ...new Set([...sopsKeys, ...keysNamedFor(app, provider, config), ...keysListing(app, team, config)]),
    ],
  };
}

/** The `decrypt` of an app in the main file, or under its entry's `app`. */
function keysNamedFor(app: string, provider: ProviderConfig | undefined, { apps, own }: Config): string[] {
  const { targets, ...over } = provider?.app ?? {};
  const holders = [
    ...(own.definitions.get(app)?.included === undefined ? withTemplates(apps.get(app) ?? []) : []),
    ...[over, ...Object.values(isKeys(targets) ? targets : {})].filter(isKeys),
  ];
  return holders.flatMap(({ decrypt }) => (typeof decrypt === "string" ? [decrypt] : []));
}

/** The keys whose own `apps` single the app out. A team could choose any name outside its `apps` to fit. */
function keysListing(app: string, team: TeamConfig, { sopsKeys }: Config): string[] {
  return [...sopsKeys].flatMap(([name, { apps }]) =>
    !apps.includes("*") && matchesAny(apps, app) && matchesAny(team.apps, app) ? [name] : [],
  );
}
