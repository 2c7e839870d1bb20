import type { DeployRequest } from "../../api/client.ts";
import { describeUnknown } from "../../formats/unknown-name.ts";
import { isDeployId } from "../../model/deploy-id.ts";
import { NotFoundError } from "../../model/errors.ts";
import { matchesAny, matchesPattern } from "../../model/pattern.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import type { AppFlags, PlaceFlags } from "../flags/flags.ts";
import type { Session } from "../session/session.ts";
import { place } from "./placement.ts";

/** The part of a request that says which lanes it is for. */
export type Selection = Pick<DeployRequest, "app" | "specs"> & { target: string[] };

/** Specs travel with the request only where the config's own would not do. */
export function selectionOf(session: Session, app: string, specs: AppSpec[]): Selection {
  const configured = session.catalogue.apps.get(app) ?? [];
  const isAsConfigured = specs.every((spec) => configured.includes(spec) && !spec.implicitTarget);
  return { app, target: specs.map(({ target }) => target), ...(!isAsConfigured && { specs }) };
}

/** The specs that `--target` and `--cluster` leave, each with a cluster that this command can reach. */
export async function narrow(
  session: Session,
  specs: readonly AppSpec[],
  flags: AppFlags,
): Promise<AppSpec[]> {
  const kept: AppSpec[] = [];
  for (const spec of specs) {
    // `--all` with a target or a cluster means the apps that the config puts there.
    if (spec.implicitTarget ? flags.all && (flags.target || flags.cluster) : !isWanted(spec, flags)) continue;
    const placed = flags.offline && !flags.cluster ? spec : await place(session, spec, flags);
    if (isWanted(placed, flags)) kept.push(placed);
  }
  return kept;
}

type Located = Pick<AppSpec, "target" | "cluster"> & { implicitTarget?: boolean };

export function isWanted({ target, cluster }: Located, flags: PlaceFlags): boolean {
  return matchesAny(flags.target ?? ["*"], target) && (flags.cluster ?? cluster) === cluster;
}

export function hasTarget(lanes: readonly { target: string }[], pattern: string): boolean {
  return lanes.some(({ target }) => matchesPattern(pattern, target));
}

/** Refuses a choice that is empty, or that lacks a target which was asked for. */
export function checkChoice(
  subject: string,
  flags: PlaceFlags,
  chosen: readonly Located[],
  all: readonly Located[],
): void {
  const missing = flags.target?.find((pattern) => !hasTarget(chosen, pattern));
  if (missing === undefined && chosen.length > 0) return;
  const wanted = [missing && `"${missing}"`, flags.cluster && `on cluster "${flags.cluster}"`].filter(
    Boolean,
  );
  const known = new Set(all.map((spec) => (spec.implicitTarget ? "the kubeconfig's context" : spec.target)));
  throw new NotFoundError(`${subject} has no target ${wanted.join(" ")}, only: ${[...known].join(", ")}.`);
}

export function describeTargets({ app, target }: Selection): string {
  return `${app} has the targets ${target.join(", ")}.`;
}

export function describeNoApps({ configFile }: Session): string {
  return configFile ? `${configFile} lists none` : "there is no towline.yaml here, and no --config";
}

export function unknownApp(session: Session, name: string, advice: string): NotFoundError {
  if (isDeployId(name)) {
    return new NotFoundError(
      `${name} is the id of a deploy, but this command takes an app. "towline status ${name}" shows which.`,
    );
  }
  const { entries, problems } = session.catalogue;
  if (entries.get(name)?.previewed?.previewTemplate.only)
    return new NotFoundError(`${name} has only previews. Name one with --target, such as pr-7.`);
  const gone = entries.get(name)?.listings[0];
  if (gone) return new NotFoundError(`${name} is gone: ${gone.origin.file} no longer defines it.`);
  const causes = problems.filter(({ app }) => app === name).map(({ message }) => message);
  if (causes.length > 0)
    return new NotFoundError(`${name} is set aside, and has no good definition. ${causes.join("\n")}`);
  const hint = problems.length > 0 ? ' The catalogue has problems, which "towline apps" shows.' : "";
  const known = [...session.catalogue.apps.keys()];
  const problem =
    known.length > 0
      ? describeUnknown("app", name, known).replace("unknown", "Unknown")
      : `Unknown app ${JSON.stringify(name)}: ${describeNoApps(session)}.`;
  return new NotFoundError(`${problem}${hint} ${advice}`);
}
