import type { Command } from "commander";
import { type Deploy, isFinal, type LaneStatus } from "../../model/deploy.ts";
import { isDeployId } from "../../model/deploy-id.ts";
import { noSuchDeploy, UsageError } from "../../model/errors.ts";
import { concerns, type FreezeStatus } from "../../model/freeze.ts";
import { isOver, isRolloutId, type Rollout } from "../../model/rollout.ts";
import { addPlaceFlags, type PlaceFlags } from "../flags/flags.ts";
import { examples } from "../flags/help.ts";
import { checkDrift, readLive } from "../follow/live.ts";
import { lanesToShow } from "../follow/recall.ts";
import { awaitsApproval } from "../output/approvals.ts";
import { isChange } from "../output/deploys.ts";
import { diffLines, withDiffs } from "../output/diffs.ts";
import { driftLines } from "../output/drift.ts";
import { briefRolloutLines, rolloutLines } from "../output/rollouts.ts";
import { deployLines, laneLines } from "../output/status.ts";
import type { Terminal } from "../output/terminal.ts";
import { count } from "../output/text.ts";
import { knownLanes, orAbsent } from "../select/known-lanes.ts";
import type { Session } from "../session/session.ts";
import { withSession } from "../session/session.ts";

interface Flags extends PlaceFlags {
  live?: boolean;
  drift?: boolean;
  correct?: boolean;
}

export function define(command: Command, terminal: Terminal): void {
  command.argument("[app|id]", "an app, a deploy or a rollout; by default, all apps");
  command
    .option("--live", "read health, running images and drift from the cluster now, with no watcher")
    .option("--drift", "also compare the cluster with what was last deployed")
    .option("--correct", "with --drift, put back what differs");
  addPlaceFlags(command);
  examples(command, {
    "towline status": "see every app at every target",
    "towline status shop --live": "see whether it is well, and what its pods run",
    "towline status shop --drift": "find out whether someone has edited the cluster by hand",
    "towline status shop -n shop": "see an app that is in no config, and was deployed from another machine",
    "towline status ID": "see one deploy's stages and objects, or the diff that waits for approval",
  });
  command.action((name: string | undefined, flags: Flags) =>
    withSession(command, terminal, async (session) => {
      if (flags.correct && !flags.drift) throw new UsageError("--correct goes with --drift.");
      if (name !== undefined && isRolloutId(name)) {
        const rollout = await (await session.client()).rollout(name);
        return terminal.result({ deploys: [], rollouts: [rollout] }, rolloutLines(rollout, Date.now()));
      }
      // The id first: a token that is for some apps is refused any other name of an app.
      const deploy = name === undefined ? undefined : await orAbsent((await session.client()).get(name));
      if (deploy) return showDeploy(session, deploy, flags);
      if (name && !flags.namespace) await refuseLostDeploy(session, name);
      const known = await lanesToShow(session, name, flags, "No deploy has that id either.");
      const kind = flags.correct ? "correct" : "drift";
      const live = flags.live ? await readLive(session, known, flags, kind) : undefined;
      const lanes = live?.lanes ?? known;
      const [freezes, rollouts] = await Promise.all([freezesOn(session, lanes), rolloutsOf(session, lanes)]);
      if (lanes.length === 0)
        terminal.note(`${name ?? "No app"} has ${name ? "not " : ""}been deployed yet.`);
      else terminal.print(laneLines(lanes, Date.now(), freezes));
      if (rollouts.length > 0)
        terminal.print(["", ...rollouts.flatMap((one) => briefRolloutLines(one, Date.now()))]);
      const checks = flags.drift ? (live?.checks ?? (await checkDrift(session, lanes, flags, kind))) : [];
      const deploys = [...checks, ...lanes.flatMap(({ latest }) => latest ?? [])];
      deploys.sort((a, b) => Date.parse(b.createdAt) - Date.parse(a.createdAt));
      const document = {
        deploys,
        lanes,
        ...(freezes.length > 0 && { freezes }),
        ...(rollouts.length > 0 && { rollouts }),
      };
      terminal.result(document, checks.length > 0 ? ["", ...checks.flatMap(driftLines)] : []);
    }),
  );
}

/** Those that are in force. An older server has none. */
async function freezesOn(session: Session, lanes: readonly LaneStatus[]): Promise<FreezeStatus[]> {
  const freezes = (await orAbsent((await session.client()).freezes())) ?? [];
  return freezes.filter((freeze) => freeze.active && lanes.some((lane) => concerns(freeze, lane)));
}

/** Those that are unfinished, since a lane's latest deploy may hide them, and an app's newest if it has halted. */
async function rolloutsOf(session: Session, lanes: readonly LaneStatus[]): Promise<Rollout[]> {
  const client = await session.client();
  const apps = new Set(
    lanes.filter(({ latest }) => latest?.rollout || latest?.trigger.kind === "failure").map(({ app }) => app),
  );
  const lists = await Promise.all([...apps].map((app) => client.rollouts({ app })));
  return lists.flatMap((list) =>
    list.filter((one, at) => !isOver(one) || (at === 0 && one.state === "halted")),
  );
}

/** An app may be named like an id, so the lanes are asked first. */
async function refuseLostDeploy(session: Session, name: string): Promise<void> {
  if (!isDeployId(name)) return;
  const lanes = await knownLanes(session, undefined);
  if (!lanes?.some(({ app }) => app === name)) throw noSuchDeploy(name);
}

async function showDeploy(session: Session, deploy: Deploy, flags: Flags): Promise<void> {
  const flag = (flags.drift && "--drift") || (flags.live && "--live");
  if (flag)
    throw new UsageError(`${flag} checks an app, not a deploy. Run "towline status ${deploy.app} ${flag}".`);
  const lanes = (await knownLanes(session, deploy.app))?.filter(({ target }) => target === deploy.target);
  const { terminal, dashboardUrl } = session;
  terminal.result({ deploys: [deploy], lanes }, deployLines(deploy, Date.now()));
  if (!deploy.planned || isFinal(deploy.state)) return;
  const diffed = withDiffs({ ...deploy, ...deploy.planned }, await (await session.client()).diff(deploy.id));
  const planned = { objects: diffed.objects, hooks: diffed.hooks };
  terminal.result({ deploys: [{ ...deploy, planned }], lanes }, ["", ...diffLines(diffed)]);
  const unshown = planned.objects.filter((object) => isChange(object) && object.diff === undefined);
  if (unshown.length > 0)
    terminal.warn(
      `No diff was kept of ${count(unshown.length, "object")}. "towline diff" has no such limit.`,
    );
  if (awaitsApproval(deploy)) {
    const link = dashboardUrl ? ` Or open ${dashboardUrl}/deploys/${deploy.id}` : "";
    terminal.note(
      `Answer with "towline approve ${deploy.id}" or "towline reject ${deploy.id} --reason TEXT".${link}`,
    );
  }
}
