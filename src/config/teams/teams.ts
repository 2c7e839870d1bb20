import { describeUnknown } from "../../formats/unknown-name.ts";
import { matchesAny } from "../../model/pattern.ts";
import type { ApprovalSpec } from "../../model/spec/rollout.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import { allows, type Limits, named } from "../../model/team.ts";
import { buildApproval } from "../app/rollout.ts";
import type { TeamSetting } from "../schema/teams.ts";

/** An entry under `teams`. */
export interface TeamConfig {
  name: string;
  /** Patterns of names. */
  apps: string[];
  /** Globs of included files, from the main one. */
  files: string[];
  limits: Limits;
  approval: { rule: ApprovalSpec; clusters: string[] | undefined } | undefined;
}

export type Teams = ReadonlyMap<string, TeamConfig>;

export function buildTeams(settings: Record<string, TeamSetting> = {}): Teams {
  return new Map(Object.entries(settings).map(([name, setting]) => [name, buildTeam(name, setting)]));
}

function buildTeam(name: string, setting: TeamSetting): TeamConfig {
  const {
    apps = [],
    files = [],
    clusterKinds = [],
    sopsKeys = [],
    serviceAccount,
    approval,
    ...places
  } = setting;
  const rule = buildApproval(approval).approval;
  return {
    ...{ name, apps, files },
    limits: {
      ...{ name: `the team ${name}`, ...places, clusterKinds, sopsKeys },
      ...(serviceAccount && { serviceAccount: { name: serviceAccount } }),
    },
    approval: rule && { rule, clusters: approval?.clusters },
  };
}

/** The teams whose `apps` match any of the names. */
export function teamsWith(teams: Teams, ...apps: readonly string[]): TeamConfig[] {
  return [...teams.values()].filter((team) => apps.some((app) => matchesAny(team.apps, app)));
}

/** The spec with its team's approval in place of its own. Of several teams, the first in the config that has one decides. */
export function withTeamApproval(spec: AppSpec, teams: readonly TeamConfig[]): AppSpec {
  const team = teams.find(({ approval }) => approval && allows(approval.clusters, named(spec.cluster)));
  return team?.approval ? { ...spec, approval: team.approval.rule } : spec;
}

/** A suggestion would tell a team of the others' apps. */
export function describeUnknownApp(name: string, known: readonly string[], isForTeam: boolean): string {
  return isForTeam ? `unknown app ${JSON.stringify(name)}.` : describeUnknown("app", name, known);
}
