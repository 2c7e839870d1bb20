import { type Deploy, type DriftReport, describeContent, type LaneStatus } from "../../model/deploy.ts";
import { describeScoped } from "../../model/images.ts";
import { defaultKind, kinds } from "../../model/kinds.ts";
import {
  countActions,
  failureOf,
  isChange,
  laneOf,
  nameOf,
  objectLines,
  shortRevision,
  stagesOf,
  stateOf,
  tookOf,
} from "./deploys.ts";
import { costOf } from "./progress.ts";
import { ago, count, type Line, oneLine, type Span, styled, table } from "./text.ts";

function headings(...names: string[]): Span[] {
  return names.map((name) => styled("bold", name));
}

/** A row for each lane, and under it whatever an operator should know before deploying there. */
export function laneLines(lanes: readonly LaneStatus[], now: number): Line[] {
  const [heading = [], ...rows] = table([
    headings("APP", "TARGET", "STATE", "REVISION", "WHEN", "DEPLOY"),
    ...lanes.map(({ app, target, latest }) =>
      latest
        ? [
            app,
            target,
            laneState(latest),
            revisionCell(latest),
            ago(latest.finishedAt ?? latest.createdAt, now),
            latest.id,
          ]
        : [app, target, styled("dim", "never deployed")],
    ),
  ]);
  return [heading, ...lanes.flatMap((lane, index) => [rows[index] ?? [], ...remarksOf(lane, now)])];
}

function revisionCell(deploy: Deploy): string {
  const content = oneLine(describeContent(deploy));
  return shortRevision(deploy.revision) + (content && ` (${content})`);
}

function laneState(latest: Deploy): Span {
  if (latest.kind === defaultKind) return stateOf(latest);
  return { ...stateOf(latest), text: `${latest.kind} ${latest.state}` };
}

function remarksOf(
  { latest, applied, outranked, suspension, overrides, drift }: LaneStatus,
  now: number,
): Line[] {
  const remarks: Span[] = [];
  if (latest?.error) remarks.push(styled("red", `${failureOf(latest)}`.split("\n", 1).join()));
  if (latest?.waitingFor) remarks.push({ text: `waiting for ${latest.waitingFor}` });
  if (applied?.revision && applied.revision !== latest?.revision) {
    remarks.push({
      text: `last applied: revision ${shortRevision(applied.revision)}, by deploy ${applied.id}`,
    });
  }
  if (outranked) {
    const what = outranked.deleted ? "deleted it" : `written revision ${shortRevision(outranked.revision)}`;
    remarks.push(
      styled("yellow", oneLine(`deploy ${outranked.deploy}, which is not in this history, has ${what}`)),
    );
  }
  if (suspension?.suspended) {
    const why = suspension.reason ? `: ${oneLine(suspension.reason)}` : "";
    remarks.push(styled("yellow", `suspended by ${suspension.by} ${ago(suspension.at, now)}${why}`));
  }
  if (drift) remarks.push(driftRemark(drift, now));
  const kept = new Set(overrides.map((one) => `keeps ${describeScoped(one)} fixed to ${one.resultImage}`));
  return [...remarks, ...[...kept].map((text) => ({ text }))].map((remark) => ["  ", remark]);
}

function driftRemark({ state, checkedAt, count: total, objects, error }: DriftReport, now: number): Span {
  const when = ago(checkedAt, now);
  if (state === "clean") return styled("dim", `no drift ${when}`);
  if (state === "failed") return styled("red", `drift check failed ${when}: ${error?.split("\n", 1)}`);
  const names = [...objects.slice(0, 3).map(nameOf), ...(total > 3 ? ["…"] : [])];
  return styled("yellow", `${count(total, "object")} had drifted ${when}: ${names.join(", ")}`);
}

export function historyLines(deploys: readonly Deploy[], now: number): Line[] {
  return table([
    headings("DEPLOY", "TARGET", "KIND", "STATE", "REVISION", "WHEN", "TOOK", "BY", "OBJECTS"),
    ...deploys.map((deploy) => [
      deploy.id,
      deploy.target,
      deploy.kind,
      stateOf(deploy),
      revisionCell(deploy),
      ago(deploy.createdAt, now),
      tookOf(deploy),
      deploy.trigger.by,
      countActions(deploy.objects),
    ]),
  ]);
}

export function deployLines(deploy: Deploy, now: number): Line[] {
  const stages = stagesOf(deploy).filter((stage) => deploy.stages[stage]?.attempts);
  const facts: [string, string | Span | undefined][] = [
    ["Deploy", `${deploy.id} (${deploy.kind})`],
    ["App", `${laneOf(deploy)}, on cluster ${deploy.cluster}`],
    ["State", stateOf(deploy)],
    ["Waiting for", deploy.waitingFor],
    ["Superseded by", deploy.supersededBy],
    ["Based on", deploy.basedOn],
    ["Revision", deploy.revision],
    ["Content", describeContent(deploy)],
    [
      "Requested",
      `${deploy.createdAt} (${ago(deploy.createdAt, now)}) by ${deploy.trigger.by} (${deploy.trigger.kind})`,
    ],
    ["Took", tookOf(deploy)],
    ["Stages", stages.map((stage) => `${stage} (${costOf(deploy, stage)})`).join(", ")],
    ["Error", deploy.error && styled("red", `${failureOf(deploy)}`)],
    ...deploy.warnings.map((warning): [string, Span] => ["Warning", styled("yellow", warning)]),
    ["Objects", countActions(deploy.objects)],
  ];
  const rows = facts.flatMap(([name, value]) => (value ? [[styled("bold", name), value]] : []));
  return [...table(rows), ...objectLines(deploy)];
}

/** The outcome of a drift check, or of its correction. */
export function driftLines(check: Deploy): Line[] {
  const lane = styled("bold", laneOf(check));
  if (check.state !== "succeeded") return [[lane, ": drift check ", stateOf(check)]];
  const drifted = check.objects.filter(isChange);
  if (drifted.length === 0) return [[lane, ": ", styled("green", "no drift")]];
  const outcome = `${count(drifted.length, "object")} ${kinds[check.kind].writes ? "corrected" : "drifted"}`;
  const rows = table(
    drifted.map((object) => [object.action === "created" ? "missing" : "changed", nameOf(object)]),
  );
  return [[lane, ": ", styled("yellow", outcome)], ...rows.map((row) => ["  ", ...row])];
}
