import type { z } from "zod";
import type { Config } from "../config/config.ts";
import type { Cluster } from "../kube/cluster.ts";
import type { HookOutcome, ObjectDiff, ObjectOutcome, Trigger } from "../model/deploy.ts";
import type { GitCommit } from "../model/git-commit.ts";
import type { Observation } from "../model/health.ts";
import type { SeenImage } from "../model/images.ts";
import type { KindTraits } from "../model/kinds.ts";
import type { BlobId } from "../model/object.ts";
import type { DeployOptions } from "../model/options.ts";
import type { SecretMask } from "../model/secret-mask.ts";
import type { AppSpec } from "../model/spec/spec.ts";
import type { Suspension } from "../model/suspension.ts";
import type { Limits } from "../model/team.ts";
import type { LaneFacts, Writer } from "../model/writer.ts";
import type { Programs } from "../programs/programs.ts";
import type { Blobs } from "../store/blobs.ts";
import type { Cache } from "../store/cache.ts";
import type { LaneHistory } from "./lane-history.ts";
import type { Resolved } from "./outputs.ts";

/** What a process builds once and hands to each of its stages. */
export interface Services {
  blobs: Blobs;
  cache: Cache;
  programs: Programs;
  /** This machine's own disk, for caches such as git mirrors. Other processes may use it too. */
  cacheDirectory: string;
}

/** The deploy that a stage works for. */
export interface DeployTerms {
  id: string;
  /** What its kind of deploy does. */
  kind: KindTraits;
  trigger: Trigger;
  options: DeployOptions;
  /** Shared by the deploys of one request to several targets, which all get one revision. */
  fleet: string | undefined;
  /** Nothing vouches for its objects, so they may be written only in this namespace. */
  confinedTo?: string | undefined;
  /** When the request arrived, by the pipeline's clock. */
  requestedAt: number;
  /** How an inventory is to name it. */
  asWriter: Pick<Writer, "deploy" | "lineage" | "requestedAt" | "revision">;
  /** The `writerMark` that the deploy noted. */
  notedWriter: string | undefined;
  /** Revisions by install name that replace the refs: for a promotion, or to rebuild a lost blob. */
  revisions: Record<string, string>;
  /** The lane's last deploy that was applied with success. */
  applied?: string | undefined;
  /** The deploy that last began to write, as far as the lane knows. */
  lastWriter?: string | undefined;
  /** The images of the deploy that this one promotes. */
  promotedImages: SeenImage[] | undefined;
  /** The images of the diff that this one confirms. */
  shownImages?: SeenImage[] | undefined;
  /** The images that its rollout carries. */
  rolledOutImages?: SeenImage[] | undefined;
  /** For an automatic update: the repositories whose newest tag replaces what is deployed. */
  updateRepositories: string[];
}

/** What a lane remembers from one deploy to the next. It is lost with Redis; the inventory is not. */
export interface LaneMemory {
  read<T>(name: string, schema: z.ZodType<T>): Promise<T | undefined>;
  /**
   * Replaces a note, or removes it. The blobs in `keeps` stay for as long as the note does.
   * Throws `ClaimLostError` unless this deploy holds the lane and this run holds the deploy.
   */
  write(name: string, value: unknown, keeps?: readonly BlobId[]): Promise<void>;
  /** The lane's last `suspend` or `resume`, as of now. */
  suspension(): Promise<Suspension | undefined>;
  /** Stored with the deploy. If the lane does not know this writer, `requestedAt` becomes now: no earlier lookup will do. */
  noteWriter(writer: Writer | undefined): void;
  /**
   * Takes over what the inventory knows and Redis does not, and asks the gates again. Throws if one stops the
   * deploy. One that `hasWritten` is stopped only by another install's writer.
   */
  adopt(facts: LaneFacts, hasWritten: boolean): Promise<void>;
  /** Has a push to these remote bases deploy the lane: besides those that it has followed so far, or in their place. */
  followBases(bases: readonly FollowedBase[], mode: "add" | "replace"): Promise<void>;
  /** Why a difference from the applied deploy is no drift, if it is not. */
  whyNotDrift(): Promise<string | undefined>;
  /** False too for a deploy that this Redis does not know. */
  hasEnded(deploy: string): Promise<boolean>;
  /** The objects of the applied deploy. */
  lastRelease(): Promise<Resolved | undefined>;
  /** For a deploy that has done all its work: ends the suspension, if it was asked to. Gives whether it was. */
  resumeIfAsked(): Promise<boolean>;
}

/** The repository of a kustomization's remote base, and the branch or tag that it names. */
export interface FollowedBase {
  url: string;
  ref: string;
}

/** What apply has done so far. Each field that is given replaces the last report's. */
export interface Progress {
  objects?: ObjectOutcome[];
  hooks?: HookOutcome[];
  diffs?: ObjectDiff[];
  /** Masked. */
  observation?: Observation;
  /** Of the commit, masked. */
  subject?: string;
  /** Of the git sources whose refs have been resolved so far. */
  commits?: GitCommit[];
  /** The kind of step that it has come to. No newer request interrupts a `hook`, even in a wait for a retry. */
  step?: string | undefined;
}

/** What a deploy would change. */
export type Preview = Required<Pick<Progress, "objects" | "hooks" | "diffs">>;

export interface StageContext {
  deploy: DeployTerms;
  spec: AppSpec;
  /** This worker's own config, as of this run: credentials, limits, readiness rules. */
  config: Config;
  /** All that confines the app, as of this run. */
  limits: readonly Limits[];
  lane: LaneMemory;
  history: LaneHistory;
  /** Aborted on cancel and when the claim is lost. */
  signal: AbortSignal;
  /** Add each secret value before using it. Logs, warnings and errors of this run are masked with it. */
  secrets: SecretMask;
  log: Record<"debug" | "info", (message: string) => void>;
  /** Logs, and adds to the deploy's `warnings`. */
  warn(message: string): void;
  /** Stored with the deploy when this run ends, however it ends, and by `save`. */
  report(progress: Progress): void;
  /** The pipeline's clock (Redis's, so the same on every machine), in milliseconds. It never runs ahead. */
  now(): number;
  /** Throws `ClaimLostError` unless this run is still the one that may write for the deploy. */
  checkClaim(): Promise<void>;
  /** As `checkClaim`, but free while the last check is too recent for another worker to have taken over. */
  refreshClaim(): Promise<void>;
  /** Comes before a namespace is created. Throws if a gate stops the deploy, which may first call for a `preview`. */
  askBeforePlanning(preview: () => Promise<Preview>): Promise<void>;
  /**
   * Asks the gates for the last time, and throws if one stops the deploy. Otherwise the lane's older
   * deploys are superseded, and no gate stops this one again. Gives whether one of those had begun to write.
   * `found` is the inventory's writer, which the deploy replaces if it `takes` the inventory.
   */
  beginWriting(inventory: { found: Writer | undefined; takes: boolean }): Promise<boolean>;
  /** Stores a checkpoint now, for a run that follows a crash or a transient error. Checks the claim too. */
  save(checkpoint: unknown): Promise<void>;
  /**
   * Runs `work`, which waits for a host, under one of the host's `limit` leases, which all workers share. Throws
   * `Busy` when none is free or the host is paused. `name` is what a `TransientError` gives as `pause`.
   */
  callHost<T>(name: string, limit: number, work: () => Promise<T>): Promise<T>;
  /** The target's cluster, under its limit, as the app's `limits` let it be seen. */
  cluster(): Promise<Cluster>;
  /** Whether another lane, of a discovered app, is gone from the catalogue or has a deploy under way. */
  standingOf(lane: { app: string; target?: string | undefined }): Promise<"gone" | "deploying" | undefined>;
}

export interface Done<Output> {
  kind: "done";
  output: Output;
  /** All of it came from a cache. */
  cached: boolean;
}

export interface Wait<Checkpoint> {
  kind: "wait";
  checkpoint: Checkpoint;
  /** When to run again, by the pipeline's clock. */
  until: number;
  /** Completes "waiting for …". */
  reason: string;
  /** A newer request may supersede a deploy that waits for `readiness`, but never one at a `hook`. */
  on: "readiness" | "hook";
}

export function done<Output>(output: Output, { cached = false } = {}): Done<Output> {
  return { kind: "done", output, cached };
}

export function wait<Checkpoint>(
  checkpoint: Checkpoint,
  until: number,
  why: Pick<Wait<Checkpoint>, "reason" | "on">,
): Wait<Checkpoint> {
  return { kind: "wait", checkpoint, until, ...why };
}

/**
 * A stage is safe to run twice, and knows nothing of queues. `checkpoint` is what it last waited with
 * or saved, back from storage and so to be parsed.
 */
export type Stage<Input, Output> = (
  input: Input,
  context: StageContext,
  checkpoint: unknown,
) => Promise<Done<Output> | Wait<unknown>>;
