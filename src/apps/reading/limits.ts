import { teamLimits } from "../../config/teams/limits.ts";
import { teamsWith } from "../../config/teams/teams.ts";
import { isOpen, type Limits } from "../../model/team.ts";
import type { Survey } from "../provider.ts";

/** Whom a discovery reads a repository for. It reads no further than their deploys could. */
export interface Readers {
  /** An app or a set, and those that it came out of. */
  apps: readonly string[];
  /** What their own tool confines them to. */
  limits?: readonly Limits[] | undefined;
}

/** Only their `sources`, since a reading belongs to no app's cluster or namespace. The entry's own team confines every reading. */
export function limitsOnReading(
  { config, provider }: Pick<Survey, "config" | "provider">,
  { apps, limits = [] }: Readers,
): Limits[] {
  const ofTeams = teamsWith(config.teams, ...apps)
    .filter(({ name }) => name !== provider.team)
    .map((team) => teamLimits(team, { app: "", provider }, config));
  return [...ofTeams, ...limits].flatMap(({ name, sources }) => (isOpen(sources) ? [] : [{ name, sources }]));
}
