import { isDeployId } from "./deploy-id.ts";

/** A failure that trying again cannot mend: bad YAML, an invalid object, denied access. */
export class PermanentError extends Error {
  override name = "PermanentError";
}

/** A wrong command line, request or config. Nothing was enqueued. */
export class UsageError extends PermanentError {
  override name = "UsageError";
}

/** A request with one field at fault, such as `specs.0.source`. */
export class FieldError extends UsageError {
  constructor(
    readonly field: string,
    problem: string,
  ) {
    super(`${field}: ${problem}`);
  }
}

/** A request for an app, target or deploy that does not exist. */
export class NotFoundError extends UsageError {
  override name = "NotFoundError";
}

export function noSuchDeploy(id: string): NotFoundError {
  const cause = isDeployId(id)
    ? "It may have left the history."
    : `That is not a deploy's id. "towline history" lists an app's deploys with their ids.`;
  return new NotFoundError(`There is no deploy ${JSON.stringify(id)}. ${cause}`);
}

export function noSuchRollout(id: string): NotFoundError {
  return new NotFoundError(
    `There is no rollout ${JSON.stringify(id)}. "towline rollouts" lists those that are kept.`,
  );
}

export function noSuchFreeze(id: string): NotFoundError {
  return new NotFoundError(`There is no freeze ${JSON.stringify(id)}. It may have ended.`);
}

/** A request that its sender may not make, whatever their role. */
export class ForbiddenError extends UsageError {
  override name = "ForbiddenError";
}

/** An answer to a deploy that does not wait for one. */
export class ConflictError extends UsageError {
  override name = "ConflictError";
}

/** An idempotency key that comes again with another request. */
export class KeyReusedError extends UsageError {
  override name = "KeyReusedError";
}

/** A lane has changed between the making of a request's deploy and its entry. The deploy is made again. */
export class OutdatedError extends UsageError {
  override name = "OutdatedError";
}

export interface TransientDetails extends ErrorOptions {
  /** The limit's name of a host that timed out or answered 429. Every worker then leaves it alone for a while. */
  pause?: string | undefined;
  /** What the host asked for in `Retry-After`. */
  retryAfterMs?: number | undefined;
}

/** A failure that may pass: the network, 429, most 5xx. The stage is retried with back-off. */
export class TransientError extends Error {
  override name = "TransientError";
  readonly pause: string | undefined;
  readonly retryAfterMs: number | undefined;

  constructor(message: string, details: TransientDetails = {}) {
    super(message, details);
    this.pause = details.pause;
    this.retryAfterMs = details.retryAfterMs;
  }
}

/** Redis was flushed, or replaced by a replica, between storing a request and the answer to its sender. */
export class LostRequestError extends TransientError {
  constructor() {
    super("Redis lost its latest data as this request was being accepted. Send it again.");
  }
}

/** Something shared is taken. The stage gives up its slot and runs again later, spending no attempt. */
export class Busy extends Error {
  override name = "Busy";

  constructor(
    reason: string,
    readonly retryAfterMs?: number,
    /** The lease that was refused, if that is the reason. */
    readonly lease?: string,
  ) {
    super(reason);
  }
}

/** A blob has expired or was evicted. The deploy goes back to its first stage to rebuild it. */
export class MissingBlobError extends Error {
  override name = "MissingBlobError";
}

/** What a lost key has sealed is as good as missing. */
export class LostKeyError extends MissingBlobError {
  override name = "LostKeyError";
}

/** For `catch`, where the work can do without what a lost key has sealed. */
export function unlessKeyLost(error: unknown): undefined {
  if (error instanceof LostKeyError) return undefined;
  throw error;
}

/** Another worker or a newer deploy has taken over, or the deploy was cancelled. Write nothing more. */
export class ClaimLostError extends Error {
  override name = "ClaimLostError";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
