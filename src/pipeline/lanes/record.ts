import { randomUUID } from "node:crypto";
import { z } from "zod";
import {
  Deploy,
  DeployKind,
  DeployOptions,
  DeployState,
  DriftReport,
  fieldsSet,
  HookOutcome,
  ObjectOutcome,
  StageName,
  Trigger,
} from "../../model/deploy.ts";
import { PermanentError } from "../../model/errors.ts";
import { ImageOverride, SeenImage } from "../../model/images.ts";
import { BlobId } from "../../model/object.ts";
import { Suspension } from "../../model/suspension.ts";
import type { Sealer } from "../../store/sealer.ts";
import { kinds } from "../kinds.ts";

/** The version of the layout of deploys and lanes in Redis. */
export const recordFormat = 1;

function json<T>(schema: z.ZodType<T>): z.ZodType<T, string> {
  return z
    .string()
    .transform((text): unknown => JSON.parse(text))
    .pipe(schema);
}

const count = z.coerce.number().default(0);

/** What was asked for. It never changes, except that a deploy may leave its fleet. */
export const Terms = z.object({
  kind: DeployKind,
  app: z.string(),
  target: z.string(),
  cluster: z.string(),
  trigger: Trigger,
  options: DeployOptions,
  fleet: z.string().optional(),
  basedOn: z.string().optional(),
  /** Where its content comes from, if not from the config alone. A deploy based on another inherits these. */
  ref: z.string().optional(),
  ownSpec: z.boolean().optional(),
  /** A blob of the promoted deploy's image report. */
  promotedImages: BlobId.optional(),
});
export type Terms = z.infer<typeof Terms>;

const StageTimes = z.object({
  attempts: z.number(),
  startedAt: z.number(),
  ms: z.number().optional(),
  finishedAt: z.number().optional(),
  cached: z.boolean().optional(),
});

/** The text fields of the hash `deploy:ID`. */
export const DeployRecord = z.object({
  id: z.string(),
  terms: json(Terms),
  lane: z.string(),
  state: DeployState,
  /** Counts the changes that followers should see. */
  version: count,
  /** The one run that may write for the deploy carries this number. */
  claim: count,
  stage: StageName.optional(),
  stages: json(z.partialRecord(StageName, StageTimes)).default({}),
  createdAt: z.coerce.number(),
  /** Later than `createdAt` once another automatic request has merged in. */
  requestedAt: z.coerce.number(),
  /** When it got its lane. */
  startedAt: z.coerce.number().optional(),
  finishedAt: z.coerce.number().optional(),
  waitingFor: z.string().optional(),
  /** The stage was last at a hook, which a newer request must not interrupt. */
  insists: json(z.boolean()).default(false),
  /** Within the current stage: transient errors, runs that died, and waits in a row for a limit. */
  failures: count,
  crashes: count,
  deferrals: count,
  rewinds: count,
  /** The lease that the last deferral was for, if it was for one. */
  awaitedLease: z.string().optional(),
  /** Repositories to update, one a line. */
  updates: z.string().optional(),
  /** An image update that is to keep the sources that its lane has. */
  holdsRevision: json(z.boolean()).default(false),
  spec: BlobId,
  snapshots: BlobId.optional(),
  fetch: BlobId.optional(),
  render: BlobId.optional(),
  resolve: BlobId.optional(),
  revision: z.string().optional(),
  subject: z.string().optional(),
  /** By install. Set beforehand, it pins them. */
  revisions: json(z.record(z.string(), z.string())).default({}),
  resolvedAt: z.coerce.number().optional(),
  /** A digest of the final objects. */
  content: z.string().optional(),
  namespaces: json(z.array(z.string())).default([]),
  overrides: json(z.array(ImageOverride)).default([]),
  warnings: json(z.array(z.string())).default([]),
  error: json(Deploy.shape.error).optional(),
  supersededBy: z.string().optional(),
});

/** The fields that can be large, and so are sealed. `checkpoint` and `diffs` are read only when needed. */
const SealedFields = z.object({
  objects: z.array(ObjectOutcome).default([]),
  hooks: z.array(HookOutcome).default([]),
  images: z.array(SeenImage).default([]),
});

export type DeployRecord = z.infer<typeof DeployRecord> & z.infer<typeof SealedFields>;

/** Fields to store. `undefined` removes one. */
export type Fields = Partial<DeployRecord> & { checkpoint?: unknown; diffs?: unknown };

const textFields = Object.keys(DeployRecord.shape);
const sealedFields = Object.keys(SealedFields.shape);
export const recordFields = ["format", ...textFields, ...sealedFields];

/** Decodes the values of `recordFields`. Nothing for a deploy that Redis does not have. */
export function decodeRecord(values: readonly (Buffer | null)[], sealer: Sealer): DeployRecord | undefined {
  const [format] = values;
  if (!format) return undefined;
  if (Number(format) > recordFormat) {
    throw new PermanentError("Redis holds a deploy from a newer Towline. Upgrade this process.");
  }
  const decode = (names: string[], read: (value: Buffer) => unknown): Record<string, unknown> =>
    Object.fromEntries(
      names.flatMap((name) => {
        const value = values[recordFields.indexOf(name)];
        return value ? [[name, read(value)]] : [];
      }),
    );
  return {
    ...DeployRecord.parse(decode(textFields, String)),
    ...SealedFields.parse(decode(sealedFields, (value) => sealer.openJson(value))),
  };
}

/** Names and values in turn, as the scripts take them. An empty value removes the field. */
export function encodeFields(fields: Fields, sealer: Sealer): (string | Buffer)[] {
  return Object.entries(fields).flatMap(([name, value]) => {
    if (value === undefined) return [name, ""];
    if (!textFields.includes(name)) return [name, sealer.sealJson(value)];
    return [name, typeof value === "string" ? value : JSON.stringify(value)];
  });
}

/** The hash `lane:APP/TARGET`, less its notes. */
export const LaneRecord = z.object({
  cluster: z.string().optional(),
  /** The deploy that holds the lane. */
  active: z.string().optional(),
  latest: z.string().optional(),
  /** The last deploy that succeeded, unless that was a `delete`, and three of its fields. */
  applied: z.string().optional(),
  revision: z.string().optional(),
  resolvedAt: z.coerce.number().optional(),
  overrides: json(z.array(ImageOverride)).default([]),
  /** The last resolved revision that got as far as apply, however that ended, and its `resolvedAt`. */
  attempted: z.string().optional(),
  attemptedAt: z.coerce.number().optional(),
  suspension: json(Suspension).optional(),
  /** Content that was rolled back after it failed. */
  rejected: z.string().optional(),
  drift: json(DriftReport).optional(),
});
export type LaneRecord = z.infer<typeof LaneRecord>;
export const laneFields = Object.keys(LaneRecord.shape);

export function decodeLane(values: readonly (Buffer | string | null)[]): LaneRecord {
  return LaneRecord.parse(Object.fromEntries(laneFields.map((name, at) => [name, values[at]?.toString()])));
}

export function newDeployId(): string {
  return `d-${randomUUID().slice(-12)}`;
}

/** An app's name holds no slash, so this is one-to-one. */
export function laneName({ app, target }: { app: string; target: string }): string {
  return `${app}/${target}`;
}

export function toDeploy(record: DeployRecord): Deploy {
  const { kind, app, target, cluster, trigger, basedOn, ref, ownSpec, options } = record.terms;
  const time = (ms: number | undefined): string | undefined => (ms ? new Date(ms).toISOString() : undefined);
  const stages = kinds[kind].stages.map((stage) => {
    const times = record.stages[stage];
    return [
      stage,
      times ? { ...times, startedAt: time(times.startedAt), finishedAt: time(times.finishedAt) } : {},
    ];
  });
  return Deploy.parse({
    ...record,
    ...{ kind, app, target, cluster, trigger, basedOn, ref, ownSpec },
    options: fieldsSet(options),
    createdAt: time(record.createdAt),
    finishedAt: time(record.finishedAt),
    stages: Object.fromEntries(stages),
  });
}

/** Whether the deploy changed the cluster, or failed over what an earlier one had put there. */
export function leftItsMark({ objects }: Pick<DeployRecord, "objects">): boolean {
  return objects.some(
    ({ action, ready }) => ready === false || (action !== "unchanged" && action !== "kept"),
  );
}
