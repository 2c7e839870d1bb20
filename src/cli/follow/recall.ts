import type { Client } from "../../api/client.ts";
import { type Deploy, isFinal, type LaneStatus } from "../../model/deploy.ts";

import { messageOf, NotFoundError, PermanentError, UsageError } from "../../model/errors.ts";
import type { RequestOptions } from "../../model/options.ts";
import { stepIndexOf } from "../../model/spec/rollout.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import { ExitStatus } from "../exit-status.ts";
import type { PlaceFlags } from "../flags/flags.ts";
import { laneOf } from "../output/deploys.ts";
import { recallApps } from "../select/catalogue.ts";
import { atTargets, knownLanes } from "../select/known-lanes.ts";
import { selectLanes } from "../select/lanes.ts";
import { reachAgain } from "../select/placement.ts";
import { hasTarget, type Selection, unknownApp } from "../select/selection.ts";
import type { Session } from "../session/session.ts";
import { runDeploys, submitting } from "./follow.ts";

/** How long a command that only shows waits for its clusters. */
const patienceMs = 10_000;

/**
 * Has Redis learn what the clusters keep of these lanes, for a command that is about to change them. Gives false
 * if that failed, which is then the command's result: Redis alone might lead it to the wrong release.
 */
export async function recallBeforeWriting(
  session: Session,
  selection: Selection,
  flags: PlaceFlags,
): Promise<boolean> {
  if (!(await needsRecall(session, selection, flags))) return true;
  const deploys = await runDeploys(session, [submitting({ ...selection, kind: "recall" })]);
  if (session.terminal.status === ExitStatus.done) return true;
  session.terminal.result({ deploys });
  return false;
}

/**
 * Has Redis learn what the clusters keep of the targets of a rollout that these requests rest on: the one that they
 * promote, and those of the steps before them. Another runner may have deployed those.
 */
export async function recallGrounds(
  session: Session,
  selections: readonly Selection[],
  flags: PlaceFlags & Pick<RequestOptions, "promote">,
): Promise<void> {
  if (!keepsHistoryInCluster(session)) return;
  const { promote, kubeconfig } = flags;

  const grounds: Selection[] = [];
  for (const { app, target: own } of selections) {
    const specs = (session.catalogue.apps.get(app) ?? []).filter(({ rollout }) => rollout);
    const last = Math.max(...specs.filter(({ target }) => own.includes(target)).map(stepIndexOf));
    const comesBefore = (spec: AppSpec): boolean => stepIndexOf(spec) < last && !own.includes(spec.target);
    const target = specs
      .filter((spec) => !spec.implicitTarget && (spec.target === promote || comesBefore(spec)))
      .map((spec) => spec.target);
    if (target.length === 0) continue;
    // The flag is for the clusters that are deployed to. It serves another only if that names no kubeconfig itself.
    for (const { cluster } of specs.filter((spec) => target.includes(spec.target))) {
      const settings = session.config.clusters.get(cluster);
      if (!settings?.kubeconfig && !settings?.secret) reachAgain(session, cluster, { kubeconfig });
    }
    grounds.push({ app, target });
  }
  await recall(session, grounds);
}

/** The lanes of one app or of all, for a command that shows them. It makes do with Redis where a cluster does not answer. */
export async function lanesToShow(
  session: Session,
  app: string | undefined,
  flags: PlaceFlags,
  ifUnknown: string,
): Promise<LaneStatus[]> {
  await recallApps(session, app, flags);
  if (flags.namespace || flags.cluster) return lanesInPlace(session, app, flags);
  if (keepsHistoryInCluster(session)) await recall(session, await selectKnown(session, app, flags));
  const lanes = await knownLanes(session, app);
  if (app === undefined || lanes) return atTargets(lanes ?? [], flags.target);
  throw unknownApp(session, app, `${ifUnknown} To look in a cluster, give -n.`);
}

async function lanesInPlace(
  session: Session,
  app: string | undefined,
  flags: PlaceFlags,
): Promise<LaneStatus[]> {
  if (app === undefined) throw new UsageError("-n and --cluster go with the name of an app.");
  const selection = await selectLanes(session, app, flags);
  const isRead = !(await needsRecall(session, selection, flags)) || (await recall(session, [selection]));
  const lanes = ((await knownLanes(session, app)) ?? []).filter(
    ({ target, latest }) => selection.target.includes(target) && (latest || !flags.namespace),
  );
  if (lanes.length > 0 || !flags.namespace) return lanes;
  const place = `namespace ${flags.namespace} at ${selection.target.join(", ")}`;
  throw isRead
    ? new NotFoundError(`No deploy of ${app} is recorded in ${place}. Check the app's name and -n.`)
    : new PermanentError(`Only its cluster could tell of ${app} in ${place}.`);
}

function keepsHistoryInCluster({ config, remote }: Session): boolean {
  return config.history.cluster && !remote;
}

async function needsRecall(session: Session, selection: Selection, flags: PlaceFlags): Promise<boolean> {
  if (keepsHistoryInCluster(session)) return true;
  if (!flags.namespace) return false;
  const lanes = (await knownLanes(session, selection.app)) ?? [];
  return selection.target.some((name) => !lanes.some(({ target, latest }) => target === name && latest));
}

async function selectKnown(
  session: Session,
  app: string | undefined,
  flags: PlaceFlags,
): Promise<Selection[]> {
  const lanes = (await knownLanes(session, app)) ?? [];
  const configured = [...session.catalogue.apps.keys()].filter((name) => name === (app ?? name));
  const selections: Selection[] = [];
  for (const name of new Set([...configured, ...lanes.map((lane) => lane.app)])) {
    const own = lanes.filter((lane) => lane.app === name);
    const target = flags.target?.filter((pattern) => hasTarget(own, pattern));
    if (target?.length === 0 && app === undefined) continue;
    try {
      selections.push(
        await selectLanes(session, name, { ...flags, target: target?.length ? target : undefined }),
      );
    } catch (error) {
      if (!(error instanceof UsageError || error instanceof PermanentError)) throw error;
      warnOfUnread(session, name, error.message);
    }
  }
  return selections;
}

/** Gives whether all were read. */
async function recall(session: Session, selections: readonly Selection[]): Promise<boolean> {
  if (selections.length === 0) return true;
  const client = await session.client();
  await session.startOwnPools();
  const recallOne = async (selection: Selection): Promise<boolean> => {
    const submitted = await client.submit({ ...selection, kind: "recall" });
    const deploys = await Promise.all(
      submitted.map((one) => firstOutcome(client, one, session.prompts.timeout(patienceMs))),
    );
    for (const deploy of deploys) {
      for (const warning of deploy.warnings) session.terminal.warn(`${laneOf(deploy)}: ${warning}`);
      if (deploy.state === "succeeded") continue;
      const why = deploy.error?.message ?? deploy.waitingFor?.replace(/^a retry, after: /, "");
      warnOfUnread(session, laneOf(deploy), why ?? `There was no answer in ${patienceMs / 1000}s.`);
    }
    return deploys.every(({ state }) => state === "succeeded");
  };
  const outcomes = await Promise.all(
    selections.map((selection) =>
      recallOne(selection).catch((error: unknown) => warnOfUnread(session, selection.app, messageOf(error))),
    ),
  );
  return outcomes.every(Boolean);
}

/** The deploy as it ended, or as it was when it first had to retry or ran out of time. It is then cancelled. */
async function firstOutcome(client: Client, submitted: Deploy, signal: AbortSignal): Promise<Deploy> {
  let deploy = submitted;
  for await (const event of client.events(deploy.id, { signal })) {
    if (event.type === "deploy") deploy = event.deploy;
    if (deploy.hold?.on === "retry") break;
  }
  // It may have ended just now.
  if (!isFinal(deploy.state)) await client.cancel(deploy.id).catch(() => {});
  return deploy;
}

function warnOfUnread({ terminal }: Session, subject: string, why: string): void {
  terminal.warn(`${subject}: the cluster was not read, so deploys from elsewhere may be missing. ${why}`);
}
