import { askGates } from "../../gates/gates.ts";
import { goesAheadOf } from "../../gates/giving-way.ts";
import type { LaneChange } from "../change.ts";
import { isByGate, isInterruptible } from "../hold.ts";
import { type Aside, asideIn, headOf, isLater, unfinishedIn } from "../lane.ts";
import { type DeployHead, kindOf } from "../record.ts";
import { isCorrection, lastWriter } from "../releases.ts";
import { isUrgent } from "../urgency.ts";
import { end, endingOf, leaveLane, supersede } from "./end.ts";
import { trimHistory } from "./history.ts";
import { awaitWake, setHold } from "./holds.ts";

/** The last part of every change: gives the lane to the deploy whose turn it is, and bounds the history. */
export function settle(change: LaneChange): void {
  // Its diff no longer holds, and no one can answer it until it has a new one.
  for (const { id, hold } of asideIn(change.lane))
    if (hold?.on === "approval" && hold.against !== change.lane.writer && isAsleep(change, id))
      wake(change, id);
  while (takeTurn(change));
  if (change.wantsHistory && change.lane.hasHistory) trimHistory(change);
}

/**
 * A free lane goes to the oldest deploy that can go on. One whose active deploy only waits is lent to a later
 * one, and the waiting one stands aside: it is superseded only if the later one gets as far as writing.
 */
function takeTurn(change: LaneChange): boolean {
  const { lane } = change;
  const active = headOf(lane, lane.active);
  if (active && (active.run || !isInterruptible(active.hold))) return false;
  const aside = asideIn(lane);
  const mayGo = (deploy: DeployHead): boolean =>
    (!active || isLater(deploy, active)) &&
    [...(active ? [active] : []), ...aside].every(
      (other) => !isLater(deploy, other) || goesAheadOf(deploy, other),
    );
  const returning = lane.aside.find(({ id, awaits }) => awaits === "turn" && mayGo(change.deploy(id)));
  const id = returning?.id ?? lane.queue[0];
  if (id === undefined) return false;

  const next = headOf(lane, id);
  if (!next && lane.hasHistory) {
    // Someone has deleted its record.
    change.dequeue(id);
    return true;
  }
  change.wantsHistory ||= !next || !!returning;
  if (!next) return false;
  if (stopAtTurn(change, next)) return true;
  if (!mayGo(next)) {
    if (lane.queue.length === 1) return false;
    // It must not keep those behind it waiting, such as a person's deploy behind a push.
    change.dequeue(id);
    standAside(change, id, "turn");
    return true;
  }
  if (active) standAside(change, active.id, "turn");
  start(change, id);
  return true;
}

/** Ends or holds a deploy that may not go on, which needs no worker. Gives whether it did. */
function stopAtTurn(change: LaneChange, deploy: DeployHead): boolean {
  const { id } = deploy;
  const answer = askGates({ moment: "submission", deploy, lane: change.lane });
  // A worker that knows of no deploys aside writes without superseding them.
  const writer = lastWriter(change.lane);
  if (answer?.answer === "refuse") end(change, id, endingOf(answer, deploy));
  else if (writer && isLater(writer, deploy)) supersede(change, deploy, writer);
  else if (answer?.answer !== "hold") return false;
  else {
    leaveLane(change, id);
    setHold(change, deploy, answer.hold);
    standAside(change, id, "wake");
    awaitWake(change, change.deploy(id));
  }
  return true;
}

/** Lets workers claim the deploy. */
export function start(change: LaneChange, id: string): void {
  const deploy = change.deploy(id);
  if (kindOf(deploy).writes) {
    leaveLane(change, id);
    change.updateLane({ active: id });
    // It may supersede these, and must then have done what they were asked to.
    const older = isCorrection(deploy) ? [] : asideIn(change.lane).filter((other) => isLater(deploy, other));
    addUpdates(
      change,
      id,
      older.flatMap(({ updates }) => updates?.split("\n") ?? []),
    );
  }
  change.update(id, { startedAt: change.now, waitingFor: deploy.hold?.reason });
  change.addJob(id);
  change.announce(id);
}

/** Has an active or queued deploy, which no run may hold, leave the lane to others. */
export function standAside(change: LaneChange, id: string, awaits: Aside["awaits"]): void {
  const aside = [...change.lane.aside, { id, awaits }];
  aside.sort((a, b) => (isLater(change.deploy(a.id), change.deploy(b.id)) ? 1 : -1));
  change.updateLane({ aside, ...(change.lane.active === id && { active: undefined }) });
  // For a deploy that the first release of format 1 admitted, `admittedAt` has only been derived from `startedAt`.
  change.update(id, { startedAt: undefined, admittedAt: change.deploy(id).admittedAt });
}

/** All that are aside, or `only` one, go on at their turn, oldest first. Any that has woken too soon is held again. */
export function wake(change: LaneChange, only?: string): void {
  const { aside, name } = change.lane;
  const wakes = ({ id }: Aside): boolean => (only ?? id) === id;
  if (only === undefined) change.commands.addFor("ZREM", ["wakes"], name);
  for (const { id } of aside.filter(wakes)) change.commands.addFor("ZADD", ["unfinished"], change.now, id);
  if (aside.length > 0)
    change.updateLane({ aside: aside.map((one) => (wakes(one) ? { ...one, awaits: "turn" } : one)) });
}

function isAsleep({ lane }: LaneChange, id: string): boolean {
  return lane.aside.some((one) => one.id === id && one.awaits === "wake");
}

/** Makes the lane's unfinished deploys urgent. Those that are held ask their gates again, and so pass that on. */
export function hurry(change: LaneChange): void {
  const { lane } = change;
  if (unfinishedIn(lane).every((deploy) => isUrgent(deploy, lane))) return;
  change.updateLane({ awaitedAt: change.now });
  change.hurryActive();
  if (asideIn(lane).some(({ hold }) => isByGate(hold))) wake(change);
}

export function addUpdates(change: LaneChange, id: string, repositories: readonly string[]): void {
  const known = change.deploy(id).updates ?? "";
  const all = new Set([...known.split("\n"), ...repositories].filter(Boolean));
  const updates = [...all].map((repository) => `${repository}\n`).join("");
  if (updates !== known) change.update(id, { updates });
}
