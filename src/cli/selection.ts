import { describeUnknown } from "../config/schema/fields.ts";
import type { AppSpec } from "../config/spec.ts";
import { NotFoundError, UsageError } from "../model/errors.ts";
import type { DeployRequest } from "../pipeline/client.ts";
import type { AppFlags, PlaceFlags } from "./flags.ts";
import { specsFromSource, specsWithoutSource } from "./from-source.ts";
import { knownLanes } from "./known-lanes.ts";
import { place, reachAgain } from "./placement.ts";
import type { Session } from "./session.ts";

/** The part of a request that says which lanes it is for. */
export type Selection = Pick<DeployRequest, "app" | "specs"> & { target: string[] };

/** The lanes that a command line names, for commands that read an app's source. */
export async function selectApps(
  session: Session,
  names: readonly string[],
  flags: AppFlags,
): Promise<Selection[]> {
  const apps = flags.from
    ? [appFromSource(session, names, flags.from, flags)]
    : configuredApps(session, names, flags);
  const placed: AppSpec[][] = [];
  for (const specs of apps) placed.push(await narrow(session, specs, flags));
  checkTargets(flags.all ? "The config" : names.join(", "), flags, placed.flat(), apps.flat());
  const missed = flags.all ? undefined : apps.find((_, index) => placed[index]?.length === 0);
  if (missed) checkTargets(missed[0]?.app ?? "", flags, [], missed);
  return placed.flatMap((specs) => selectionOf(session, specs));
}

/** For commands whose result is of one lane. */
export async function selectOneLane(session: Session, name: string, flags: AppFlags): Promise<Selection> {
  const [selection = { app: name, target: [] }] = await selectApps(session, [name], flags);
  if (selection.target.length > 1)
    throw new UsageError(`${describeTargets(selection)} Choose one with --target.`);
  return selection;
}

/** The lanes that a command line names, for commands that need no source: those in the config or with history. */
export async function selectLanes(session: Session, app: string, flags: PlaceFlags): Promise<Selection> {
  const configured = session.config.apps.get(app) ?? [];
  const { namespace } = flags;
  let specs = await narrow(session, configured, flags);
  if (specs.length === 0 && namespace) {
    const unconfigured = await narrow(session, specsWithoutSource(app, namespace), {
      ...flags,
      target: undefined,
    });
    specs = unconfigured.flatMap((spec) =>
      (flags.target ?? [spec.target]).map((target) => ({ ...spec, target })),
    );
  }
  if (specs.length === 0 && (configured.length === 0 || flags.target))
    return selectFromHistory(session, app, flags);
  checkTargets(app, flags, specs, configured);
  const [selection = { app, target: [] }] = selectionOf(
    session,
    namespace ? specs.map((spec) => ({ ...spec, namespace })) : specs,
  );
  return selection;
}

/** `delete` and `rollback` act on several targets only when told so. */
export function requireDeliberate(selection: Selection, { target, allTargets }: PlaceFlags): void {
  if (target && allTargets) throw new UsageError("Give either --target or --all-targets.");
  if (selection.target.length > 1 && !target && !allTargets) {
    throw new UsageError(`${describeTargets(selection)} Choose with --target, or give --all-targets.`);
  }
}

function describeTargets({ app, target }: Selection): string {
  return `${app} has the targets ${target.join(", ")}.`;
}

function appFromSource(session: Session, names: readonly string[], from: string, flags: AppFlags): AppSpec[] {
  const [name, ...others] = names;
  if (name === undefined || others.length > 0 || flags.all)
    throw new UsageError("--from takes one app's name.");
  if (session.config.apps.has(name)) {
    throw new UsageError(
      `${name} is already an app in ${session.configFile}. Leave out --from, or choose another name.`,
    );
  }
  return specsFromSource(name, from, flags);
}

/** An app comes after those that it depends on, so that it finds their deploys submitted and waits for them. */
function configuredApps(session: Session, names: readonly string[], flags: AppFlags): AppSpec[][] {
  const { apps } = session.config;
  if (flags.path || flags.namespace) {
    throw new UsageError(
      `${flags.path ? "--path" : "--namespace"} goes with --from. For other apps, the config sets it.`,
    );
  }
  if (flags.all && names.length > 0) throw new UsageError("Name apps or give --all, not both.");
  if (!flags.all && names.length === 0) throw new UsageError("Name an app, or give --all.");
  if (flags.all && apps.size === 0) throw new UsageError(`There are no apps: ${describeEmpty(session)}.`);
  const wanted = new Set(flags.all ? apps.keys() : names);
  const ordered: AppSpec[][] = [];
  const add = (name: string): void => {
    if (!wanted.delete(name)) return;
    const specs = apps.get(name);
    if (!specs) throw unknownApp(session, name, "For an app that is in no config, give --from.");
    for (const dependency of specs.flatMap(({ dependsOn }) => dependsOn)) add(dependency);
    ordered.push(specs);
  };
  for (const name of wanted) add(name);
  return ordered;
}

function describeEmpty({ configFile }: Session): string {
  return configFile ? `${configFile} lists none` : "there is no towline.yaml here, and no --config";
}

export function unknownApp(session: Session, name: string, advice: string): NotFoundError {
  const known = [...session.config.apps.keys()];
  const problem =
    known.length > 0
      ? describeUnknown("app", name, known).replace("unknown", "Unknown")
      : `Unknown app ${JSON.stringify(name)}: ${describeEmpty(session)}.`;
  return new NotFoundError(`${problem} ${advice}`);
}

/** The specs that `--target` and `--cluster` leave, each with a cluster that this command can reach. */
async function narrow(session: Session, specs: readonly AppSpec[], flags: AppFlags): Promise<AppSpec[]> {
  const kept: AppSpec[] = [];
  for (const spec of specs) {
    // With --all, an app that follows the context is no part of a named target.
    if (spec.implicitTarget && flags.all && flags.target) continue;
    if (!spec.implicitTarget && !isWanted(spec, flags)) continue;
    const placed = flags.offline && !flags.cluster ? spec : await place(session, spec, flags);
    if (isWanted(placed, flags)) kept.push(placed);
  }
  return kept;
}

function isWanted({ target, cluster }: Pick<AppSpec, "target" | "cluster">, flags: PlaceFlags): boolean {
  return (flags.target?.includes(target) ?? true) && (flags.cluster ?? cluster) === cluster;
}

function checkTargets(
  subject: string,
  flags: PlaceFlags,
  chosen: readonly AppSpec[],
  all: readonly AppSpec[],
): void {
  const missing = flags.target?.find((target) => !chosen.some((spec) => spec.target === target));
  if (missing === undefined && chosen.length > 0) return;
  const wanted = [missing && `"${missing}"`, flags.cluster && `on cluster "${flags.cluster}"`].filter(
    Boolean,
  );
  const known = new Set(all.map((spec) => (spec.implicitTarget ? "the kubeconfig's context" : spec.target)));
  throw new NotFoundError(`${subject} has no target ${wanted.join(" ")}, only: ${[...known].join(", ")}.`);
}

/** Specs travel with the request only where the config's own would not do. */
function selectionOf(session: Session, specs: AppSpec[]): Selection[] {
  const app = specs[0]?.app;
  if (app === undefined) return [];
  const configured = session.config.apps.get(app) ?? [];
  const isAsConfigured = specs.every((spec) => configured.includes(spec) && !spec.implicitTarget);
  return [{ app, target: specs.map(({ target }) => target), ...(!isAsConfigured && { specs }) }];
}

async function selectFromHistory(session: Session, app: string, flags: PlaceFlags): Promise<Selection> {
  const lanes = await knownLanes(session, app);
  const wanted = { ...flags, target: flags.target ?? (flags.context ? [flags.context] : undefined) };
  const found = lanes.flatMap(({ latest }) => (latest && isWanted(latest, wanted) ? [latest] : []));
  if (lanes.length === 0)
    throw unknownApp(session, app, "For an app that is in no config, give -n and its cluster.");
  if (found.length < (wanted.target?.length ?? 1)) {
    const known = lanes.map(({ target }) => target).join(", ");
    throw new NotFoundError(`${app} has no such target, only: ${known}.`);
  }
  for (const { cluster } of found) reachAgain(session, cluster, flags);
  return { app, target: found.map(({ target }) => target) };
}
