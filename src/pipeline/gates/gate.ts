import type { BlobId } from "../../model/object.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import type { Writer } from "../../model/writer.ts";
import type { Hold } from "../lanes/hold.ts";
import type { Lane } from "../lanes/lane.ts";
import type { DeployHead, Safeguards } from "../lanes/record.ts";

/**
 * When gates are asked: as a request is accepted and whenever its turn comes, as it begins or goes on after a gate's
 * hold, once it has fetched, before apply plans, before its first write, and whenever apply has read the inventory.
 */
export type Moment = "submission" | "start" | "fetched" | "plan" | "write" | "inventory";

export interface Question {
  moment: Moment;
  deploy: Pick<DeployHead, "id" | "terms" | "createdAt"> & Partial<DeployHead>;
  lane: Lane;
  /** Absent at submission, where a gate decides on the deploy and its lane alone. */
  app?: App | undefined;
  /** At that moment: the inventory's writer, and whether the deploy itself has begun on the app's objects. */
  inventory?: { writer: Writer | undefined; hasWritten: boolean } | undefined;
  /** At `plan`, once the deploy has been previewed: it would leave the app as it is. */
  changesNothing?: boolean | undefined;
}

export interface App {
  spec: AppSpec;
  /** For each app that it depends on, that app's lanes on the same cluster. */
  dependencies: ReadonlyMap<string, readonly Lane[]>;
  /** At `start`: how the tool that the app replaces still syncs it, if it does. */
  rivalry?: string | undefined;
  /** At `start`: its spec is that of a preview which is being removed, or is gone. */
  isEndedPreview?: boolean | undefined;
  /** At `fetched`, for a discovered app: what the catalogue says of it as of the files that were fetched. */
  definition?: Definition | { isGone: true } | undefined;
  /** At `write`: how its release has not passed an earlier step of the app's rollout, if it has not. */
  unproven?: string | undefined;
}

export interface Definition {
  spec: BlobId;
  safeguards: Safeguards | undefined;
}

/** The request is turned away, and nothing has happened to the app. */
export interface Refuse {
  answer: "refuse";
  reason: string;
}

/** Anything but a pass. */
export type Answer =
  | Refuse
  | { answer: "hold"; hold: Hold }
  /** A hold has run out of time. Unlike a refusal, that is news of the app. */
  | { answer: "fail"; reason: string }
  | { answer: "supersede"; by: string; reason: string }
  /** The deploy is to look its ref up again, on its own. */
  | { answer: "refetch"; reason: string; notedWriter?: string; definition?: Definition };

export interface Gate {
  moments: readonly Moment[];
  /** A pure function. It gives nothing to let the deploy pass. */
  ask(question: Question): Answer | undefined;
}

export type GateAnswer = Answer & { gate: string };

/** Carries a gate's answer out of a stage. */
export class StoppedAtGate extends Error {
  override name = "StoppedAtGate";

  constructor(readonly answer: GateAnswer) {
    super(`The gate ${answer.gate} stopped the deploy.`);
  }
}
