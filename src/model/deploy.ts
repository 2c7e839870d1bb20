import { z } from "zod";
import { KubeVersion } from "./cluster-facts.ts";
import { BuildArtifact, ImageOverride, RequestedImage, SeenImage } from "./images.ts";
import { Suspension } from "./suspension.ts";

export const StageName = z.enum(["fetch", "render", "resolve", "apply"]);
export type StageName = z.infer<typeof StageName>;

export const DeployKind = z.enum([
  "deploy",
  "diff",
  "render",
  "images",
  "deps",
  "rollback",
  "delete",
  "drift",
  "correct",
  "suspend",
  "resume",
]);
export type DeployKind = z.infer<typeof DeployKind>;

export const DeployState = z.enum([
  "queued",
  "running",
  "waiting",
  "succeeded",
  "failed",
  "cancelled",
  "superseded",
]);
export type DeployState = z.infer<typeof DeployState>;

export function isFinal(state: DeployState): boolean {
  return state !== "queued" && state !== "running" && state !== "waiting";
}

export const Trigger = z.object({
  kind: z.enum(["cli", "api", "webhook", "poll", "drift", "failure"]),
  by: z.string(),
});
export type Trigger = z.infer<typeof Trigger>;

/** Whether no person or CI job asked for this very deploy. */
export function isAutomatic({ kind }: Trigger): boolean {
  return kind !== "cli" && kind !== "api";
}

/** What a request asks of the stages: a field for each flag. */
export const DeployOptions = z.object({
  /** Replaces the ref of the app's own source, for this deploy only. */
  ref: z.string().min(1).optional(),
  /** `false` is `--no-wait`. */
  wait: z.boolean().optional(),
  labels: z.record(z.string(), z.string()).optional(),
  /** Render without asking a cluster. */
  offline: z.boolean().optional(),
  /** Offline, the version of Kubernetes that charts see. */
  kubeVersion: KubeVersion.optional(),
  force: z.boolean().optional(),
  allowEmpty: z.boolean().optional(),
  takeOwnership: z.boolean().optional(),
  /** Install an OLM bundle even if it does not follow the installed one. */
  skipUpgradeCheck: z.boolean().optional(),
  builds: z.array(BuildArtifact).optional(),
  fixedImages: z.array(RequestedImage).optional(),
  updateImages: z.boolean().optional(),
  resetImages: z.boolean().optional(),
  /** For the `images` kind: ask no registry unless the result depends on it. */
  simple: z.boolean().optional(),
});
export type DeployOptions = z.infer<typeof DeployOptions>;

/** The names of the fields that ask for something. Only for `wait` does `false` do so. */
export function fieldsSet(request: object): string[] {
  return Object.entries(request)
    .filter(([name, value]) => value !== undefined && (value !== false || name === "wait"))
    .map(([name]) => name);
}

const ObjectName = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  /** Absent for a cluster-scoped object. */
  namespace: z.string().optional(),
  name: z.string(),
});

export const ObjectOutcome = ObjectName.extend({
  action: z.enum(["created", "updated", "unchanged", "replaced", "pruned", "kept"]),
  /** Present for an object that the deploy waited for. */
  ready: z.boolean().optional(),
  /** Why it is not ready, or why it was kept. */
  message: z.string().optional(),
});
export type ObjectOutcome = z.infer<typeof ObjectOutcome>;

export const HookOutcome = ObjectName.extend({
  event: z.string(),
  state: z.enum(["planned", "running", "succeeded", "failed"]),
});
export type HookOutcome = z.infer<typeof HookOutcome>;

/** A unified diff of one object, from what is live to what a deploy makes of it, with secrets masked. */
export const ObjectDiff = ObjectName.extend({ diff: z.string() });
export type ObjectDiff = z.infer<typeof ObjectDiff>;

export const StageProgress = z.object({
  attempts: z.number().optional(),
  /** Time spent working, without the waits between runs. */
  ms: z.number().optional(),
  cached: z.boolean().optional(),
  startedAt: z.string().optional(),
  finishedAt: z.string().optional(),
});
export type StageProgress = z.infer<typeof StageProgress>;

/** A deploy as users and programs see it. */
export const Deploy = z.object({
  id: z.string(),
  kind: DeployKind,
  app: z.string(),
  target: z.string(),
  cluster: z.string(),
  state: DeployState,
  trigger: Trigger,
  createdAt: z.string(),
  finishedAt: z.string().optional(),
  /** The stage that an unfinished deploy is in or queued for. */
  stage: StageName.optional(),
  /** What a waiting deploy, or one queued behind another, waits for. */
  waitingFor: z.string().optional(),
  revision: z.string().optional(),
  /** The first line of that commit's message. */
  subject: z.string().optional(),
  /** The stages of this kind of deploy, in order. One that has not begun is `{}`. */
  stages: z.partialRecord(StageName, StageProgress),
  objects: z.array(ObjectOutcome),
  hooks: z.array(HookOutcome),
  namespaces: z.array(z.string()),
  images: z.array(SeenImage),
  warnings: z.array(z.string()),
  error: z.object({ stage: StageName, message: z.string() }).optional(),
  supersededBy: z.string().optional(),
  /** The deploy that this one retries, promotes, restores or compares with. */
  basedOn: z.string().optional(),
  /** The ref that was asked for, by this deploy or by the one that it is based on. */
  ref: z.string().optional(),
  /** Its spec, or that of the deploy it is based on, came with the request and not from the config. */
  ownSpec: z.boolean().optional(),
  /** The names of the options that its request set, such as `force`. */
  options: z.array(z.string()).optional(),
});
export type Deploy = z.infer<typeof Deploy>;

export const LogLine = z.object({
  time: z.string(),
  level: z.enum(["debug", "info", "warn", "error"]),
  stage: StageName.optional(),
  /** Host and process id. */
  worker: z.string().optional(),
  message: z.string(),
});
export type LogLine = z.infer<typeof LogLine>;

/** `cursor` resumes a stream of events after this one. */
export const DeployEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("log"), cursor: z.string(), line: LogLine }),
  z.object({ type: z.literal("deploy"), cursor: z.string(), deploy: Deploy }),
]);
export type DeployEvent = z.infer<typeof DeployEvent>;

/** How the cluster compared with a lane's applied deploy. */
export const DriftReport = z.object({
  checkedAt: z.string(),
  state: z.enum(["clean", "drifted", "failed"]),
  /** How many objects have drifted. `objects` names the first 100. */
  count: z.number(),
  objects: z.array(ObjectName.extend({ change: z.enum(["changed", "missing"]) })),
  /** Why the check failed. */
  error: z.string().optional(),
});
export type DriftReport = z.infer<typeof DriftReport>;

export const LaneStatus = z.object({
  app: z.string(),
  target: z.string(),
  /** The newest deploy, finished or not. */
  latest: Deploy.optional(),
  /** The last deploy that succeeded. */
  applied: z.object({ id: z.string(), revision: z.string().optional() }).optional(),
  /** Present while the lane is suspended. */
  suspension: Suspension.optional(),
  overrides: z.array(ImageOverride),
  /** The last drift check since the last successful deploy. */
  drift: DriftReport.optional(),
});
export type LaneStatus = z.infer<typeof LaneStatus>;

export const PoolStatus = z.object({
  stage: StageName,
  workers: z.number(),
  queued: z.number(),
  active: z.number(),
  /** Jobs that wait for readiness, a retry or a limit. */
  waiting: z.number(),
  /** How long the oldest queued job has been queued. */
  oldestMs: z.number(),
});
export type PoolStatus = z.infer<typeof PoolStatus>;
