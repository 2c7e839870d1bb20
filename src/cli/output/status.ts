import { describeRule } from "../../model/approval.ts";
import { type Deploy, describeContent, type LaneStatus } from "../../model/deploy.ts";
import { describeFreeze, type Freeze, freezeOn } from "../../model/freeze.ts";
import { type Health, type HealthState, unwatched } from "../../model/health.ts";
import { describeScoped } from "../../model/images.ts";
import { defaultKind } from "../../model/kinds.ts";
import {
  countActions,
  decisionsOf,
  failureOf,
  laneOf,
  objectLines,
  shortRevision,
  stagesOf,
  stateOf,
  tookOf,
  waitOf,
} from "./deploys.ts";
import { driftRemarks } from "./drift.ts";
import { costOf } from "./progress.ts";
import { ago, count, headings, type Line, oneLine, type Span, type Style, styled, table } from "./text.ts";

const healthStyles: Record<HealthState, Style> = {
  healthy: "green",
  progressing: "cyan",
  degraded: "red",
  unknown: "dim",
};

/** A row for each lane, and under it whatever an operator should know before deploying there. */
export function laneLines(
  lanes: readonly LaneStatus[],
  now: number,
  freezes: readonly Freeze[] = [],
): Line[] {
  const [heading = [], ...rows] = table([
    headings("APP", "TARGET", "STATE", "REVISION", "WHEN", "DEPLOY", "HEALTH"),
    ...lanes.map(({ app, target, latest, health }) =>
      latest
        ? [
            app,
            target,
            laneState(latest),
            revisionCell(latest),
            ago(latest.finishedAt ?? latest.createdAt, now),
            latest.id,
            healthCell(health),
          ]
        : [
            app,
            target,
            styled("dim", "never deployed"),
            ...(isRunning(health) ? ["", "", "", healthCell(health)] : []),
          ],
    ),
  ]);
  const isSomeUnwatched = lanes.some(({ latest, health }) => latest && isUnwatched(health));
  return [
    heading,
    ...lanes.flatMap((lane, index) => [
      rows[index] ?? [],
      ...remarksOf(lane, freezeOn(freezes, lane, now), now),
    ]),
    ...(isSomeUnwatched ? [[styled("dim", `Health is unknown: ${unwatched.message}`)]] : []),
  ];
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
  { latest, applied, outranked, suspension, overrides, drift, health, running }: LaneStatus,
  freeze: Freeze | undefined,
  now: number,
): Line[] {
  const remarks: Span[] = [];
  if (latest?.error) remarks.push(styled("red", `${failureOf(latest)}`.split("\n", 1).join()));
  for (const text of latest ? notesOf(latest) : []) remarks.push({ text });
  if (freeze && latest?.hold?.on !== "freeze")
    remarks.push(styled("yellow", oneLine(`under ${describeFreeze(freeze)} until ${freeze.until}`)));
  if (applied?.revision && applied.revision !== latest?.revision) {
    remarks.push({
      text: `last applied: revision ${shortRevision(applied.revision)}, by deploy ${applied.id}`,
    });
  }
  if (outranked && !outranked.deleted && outranked.deploy === latest?.id) {
    remarks.push(
      styled("yellow", "it was deployed from elsewhere, so there is nothing here to check drift against"),
    );
  } else if (outranked) {
    const what = outranked.deleted ? "deleted it" : `written revision ${shortRevision(outranked.revision)}`;
    remarks.push(
      styled("yellow", oneLine(`deploy ${outranked.deploy}, which is not in this history, has ${what}`)),
    );
  }
  if (suspension?.suspended) {
    const why = suspension.reason ? `: ${oneLine(suspension.reason)}` : "";
    remarks.push(styled("yellow", `suspended by ${suspension.by} ${ago(suspension.at, now)}${why}`));
  }
  if (health?.message && !isUnwatched(health) && (latest || isRunning(health))) {
    const since = health.since ? ` since ${ago(health.since, now)}` : "";
    remarks.push(styled(healthStyles[health.state], `${health.state}${since}: ${oneLine(health.message)}`));
  }
  for (const { image, pods, ready } of running?.images ?? [])
    remarks.push({ text: `runs ${oneLine(image)}, ${ready} of ${count(pods, "pod")} ready` });
  if (drift) remarks.push(...driftRemarks(drift, now));
  const kept = new Set(overrides.map((one) => `keeps ${describeScoped(one)} fixed to ${one.resultImage}`));
  return [...remarks, ...[...kept].map((text) => ({ text }))].map((remark) => ["  ", remark]);
}

function healthCell(health: Health | undefined): Span {
  return styled(healthStyles[health?.state ?? "unknown"], health?.state ?? "unknown");
}

/** A lane may run in its cluster though Redis has lost its history. */
function isRunning(health: Health | undefined): boolean {
  return health !== undefined && health.state !== "unknown";
}

function isUnwatched(health: Health | undefined): boolean {
  return health?.message === unwatched.message;
}

function notesOf(deploy: Deploy): string[] {
  const wait = waitOf(deploy);
  return [...(wait ? [wait] : []), ...decisionsOf(deploy)];
}

export function historyLines(deploys: readonly Deploy[], now: number): Line[] {
  const noteOf = (deploy: Deploy): string =>
    oneLine([...notesOf(deploy), ...(deploy.refused ? [deploy.refused.reason] : [])].join("; "));
  return table([
    headings(
      "DEPLOY",
      "TARGET",
      "KIND",
      "STATE",
      "REVISION",
      "WHEN",
      "TOOK",
      "BY",
      "OBJECTS",
      deploys.some(noteOf) ? "NOTE" : "",
    ),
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
      noteOf(deploy),
    ]),
  ]);
}

export function deployLines(deploy: Deploy, now: number): Line[] {
  const stages = stagesOf(deploy).filter((stage) => deploy.stages[stage]?.attempts);
  const facts: [string, string | Span | undefined][] = [
    ["Deploy", `${deploy.id} (${deploy.kind})`],
    ["App", `${laneOf(deploy)}, on cluster ${deploy.cluster}`],
    ["State", stateOf(deploy)],
    ["Waiting for", waitOf(deploy)?.replace("waiting for ", "")],
    ["Reason", deploy.reason],
    ["Rollout", deploy.rollout],
    ["Approvers", deploy.approvalRules?.map(describeRule).join(", and ")],
    ["Approved by", deploy.approvals?.join(", ")],
    ["Override", deploy.override && oneLine(deploy.override)],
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
