import type { Config } from "../../config/config.ts";
import { teamLimits } from "../../config/teams/limits.ts";
import { type TeamConfig, teamsWith } from "../../config/teams/teams.ts";
import { kinds } from "../../model/kinds.ts";
import { previewLimits } from "../../model/preview-limits.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import { LimitError, type Limits } from "../../model/team.ts";
import type { Terms } from "../lanes/record.ts";
import type { Catalogue } from "./catalogue.ts";
import type { CatalogueEntry } from "./merge.ts";

/**
 * All that confines a lane now. `spec` may be old, or have come from a request or from the cluster, so it can only add
 * to what the config and the catalogue say.
 */
export async function currentLimits(
  spec: AppSpec,
  { config, catalogue }: { config: Config; catalogue: Catalogue },
  deploy?: Pick<Terms, "kind" | "ownSpec"> & Partial<Pick<Terms, "options">>,
): Promise<Limits[]> {
  const own = [previewLimits(spec) ?? []].flat();
  // It only deletes the namespace that the preview has created, which no change to its team may keep alive.
  if (spec.preview && deploy && kinds[deploy.kind].purpose === "removal" && deploy.options?.skipHooks)
    return own;
  const purpose = deploy && !deploy.ownSpec ? kinds[deploy.kind].purpose : undefined;
  // Discovery lists a repository's files with a spec that is no app's, and renders specs that are newer than the catalogue.
  const isNoApp = purpose === "listing" && !spec.provider && !config.apps.has(spec.app);
  const entry = isNoApp || purpose === "children" ? undefined : await catalogue.entry(spec.app);
  return [...own, ...limitsUnder(entry, spec, config, isNoApp)];
}

/** Those of the app's teams and of its definition. `entry` is what the catalogue has of the app. */
export function limitsUnder(
  entry: CatalogueEntry | undefined,
  spec: AppSpec,
  config: Config,
  isNoApp = false,
): Limits[] {
  const listed = [...(entry?.specs ?? []), ...(entry?.gone ?? [])];
  const current =
    (spec.preview && (entry?.previewed ?? spec)) ??
    listed.find(({ target }) => target === spec.target) ??
    listed.find(({ cluster }) => cluster === spec.cluster) ??
    listed[0] ??
    spec;
  const names = isNoApp ? [] : [spec.app, ...(entry?.listings[0].within ?? [])];
  const teams = new Set([
    ...teamsWith(config.teams, ...names),
    ...[current, spec].flatMap((one) => teamsOfDefinition(one, config)),
  ]);
  // The catalogue's limits replace those that the same provider gave earlier.
  const isSuperseded =
    current === spec || (spec.provider !== undefined && spec.provider === current.provider);
  const provider = config.discover.get(current.provider ?? "");
  return [
    ...[...teams].map((team) => teamLimits(team, { app: spec.app, provider }, config)),
    ...(current.limits ?? []),
    ...(isSuperseded ? [] : (spec.limits ?? [])),
  ];
}

function teamsOfDefinition({ app, provider = "", teams = [] }: AppSpec, config: Config): TeamConfig[] {
  const own = config.discover.get(provider)?.team;
  return [...teams, ...(own === undefined ? [] : [own])].map((name) => {
    const team = config.teams.get(name);
    if (team) return team;
    throw new LimitError(
      `${app} was defined by the team ${name}, which this process's config lacks, so its limits are not known. Add the team.`,
    );
  });
}
