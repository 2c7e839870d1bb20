import type { ObjectOutcome } from "../model/deploy.ts";
import type { SecretMask } from "../model/secret-mask.ts";
import type { Outcome } from "../pipeline/lanes/events.ts";
import type { Alert } from "./alerts/alert.ts";
import type { Stop } from "./news.ts";

/** What a notification tells, whatever its format. */
export type Notice = DeployNotice | LaneNotice;

export interface LaneNotice {
  lane: Alert;
  /** The lane's page, if the config says where the dashboard is. */
  url?: string | undefined;
}

export interface DeployNotice {
  /** One that waits for approval has not finished. */
  deploy: Omit<Outcome, "finishedAt"> & Partial<Outcome>;
  /** If it waits for that. `step` is its rollout's, and `changes` is what it would do. */
  approval?: { waitingFor: string; step?: number | undefined };
  /** If it is where a rollout has halted or was cancelled. */
  rollout?: Stop["rollout"];
  /** The deploy's page, if the config says where the dashboard is. */
  url?: string | undefined;
  /** Absent once the history has dropped the deploy. */
  changes?: { count: number; objects: ObjectOutcome[] } | undefined;
}

/** The body of a POST, and its headers other than the type. */
export interface Message {
  body: string;
  headers?: Record<string, string>;
}

const maxObjects = 100;

export function laneNotice(alert: Alert, publicUrl: string | undefined, mask: SecretMask): LaneNotice {
  const { app, target, message } = alert;
  return {
    lane: { ...alert, message: message && mask.hide(message) },
    url: publicUrl && `${publicUrl}/apps/${encodeURIComponent(app)}/${encodeURIComponent(target)}`,
  };
}

export function deployNotice(
  outcome: DeployNotice["deploy"],
  changed: ObjectOutcome[] | undefined,
  publicUrl: string | undefined,
  mask: SecretMask,
): DeployNotice {
  const { error, refused, ref } = outcome;
  return {
    // The worker masked what it could read. This process may know secrets that it did not.
    deploy: {
      ...outcome,
      ref: ref && mask.hide(ref),
      error: error && { ...error, message: mask.hide(error.message) },
      refused: refused && { ...refused, reason: mask.hide(refused.reason) },
    },
    url: publicUrl && `${publicUrl}/deploys/${encodeURIComponent(outcome.id)}`,
    changes: changed && {
      count: changed.length,
      objects: changed.slice(0, maxObjects).map(({ message: _, ...object }) => object),
    },
  };
}
