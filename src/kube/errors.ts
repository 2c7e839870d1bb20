import { z } from "zod";
import { messageOf, PermanentError, TransientError } from "../model/errors.ts";
import { cutShort } from "../model/secret-mask.ts";

const StatusCause = z.object({
  reason: z.string().default(""),
  message: z.string().default(""),
  field: z.string().default(""),
});
export type StatusCause = z.infer<typeof StatusCause>;

const Details = z.object({
  name: z.string().optional(),
  group: z.string().optional(),
  kind: z.string().optional(),
  causes: z.array(StatusCause).optional(),
});

const Status = z.object({
  kind: z.literal("Status"),
  message: z.string().default(""),
  reason: z.string().default(""),
  details: Details.default({}),
});
type Refusal = Omit<z.infer<typeof Status>, "kind">;

/** The cluster and the object of a request, for its error message. */
export interface RequestSubject {
  cluster: string;
  /** What the request was about, such as `Deployment shop/web`. */
  subject: string;
}

/** The API server understood a request and refused it. */
export class ApiError extends PermanentError {
  override name = "ApiError";
  readonly status: number;
  /** Such as `Invalid`, `Conflict` or `AlreadyExists`. */
  readonly reason: string;
  readonly details: Refusal["details"];
  readonly causes: StatusCause[];
  /** The server's own words, without the subject and the cluster. */
  readonly serverMessage: string;

  constructor({ cluster, subject }: RequestSubject, status: number, { message, reason, details }: Refusal) {
    super(`${subject}: ${message} (cluster ${cluster})`);
    this.status = status;
    this.reason = reason;
    this.details = details;
    this.causes = details.causes ?? [];
    this.serverMessage = message;
  }
}

/** Towline's own refusal to send a request for a confined app. Callers meet it as they meet the cluster's RBAC. */
export class OutsideLimitsError extends ApiError {
  override name = "OutsideLimitsError";

  constructor(asked: RequestSubject, reason: string) {
    super(asked, 403, { message: reason, reason: "OutsideLimits", details: {} });
    this.message = reason;
  }
}

/** An APIService does not answer, so there is no telling which kinds or objects it has. */
export class ApiUnavailableError extends TransientError {
  override name = "ApiUnavailableError";

  constructor(
    cluster: string,
    /** Its name, such as `v1beta1.metrics.k8s.io`. */
    readonly apiService: string,
  ) {
    super(
      `The APIService ${apiService} of cluster ${cluster} is not available. See: kubectl describe apiservice ${apiService}`,
    );
  }
}

/** For `catch`, where an answer can wait until the APIService is back. */
export function unlessUnavailable(error: unknown): undefined {
  if (error instanceof ApiUnavailableError) return undefined;
  throw error;
}

export function limitNameOf(cluster: string): string {
  return `cluster/${cluster}`;
}

function hasStatus(error: unknown, status: number): error is ApiError {
  return error instanceof ApiError && error.status === status;
}

/** The object is not the one that the request was planned against: changed, gone, recreated or already there. */
export function isConflict(error: unknown): boolean {
  if (hasStatus(error, 409)) return true;
  return hasStatus(error, 422) && error.causes.some(({ field }) => field === "metadata.uid");
}

/** Any 404: the object, its namespace or its kind. */
export function isNotFound(error: unknown): boolean {
  return hasStatus(error, 404);
}

export function isServiceUnavailable(error: unknown): boolean {
  return error instanceof TransientError && error.message.includes(" answered 503: ");
}

export function isForbidden(error: unknown): boolean {
  return hasStatus(error, 403);
}

export function isNamespaceMissing(error: unknown): boolean {
  return hasStatus(error, 404) && error.details.kind === "namespaces";
}

export function isNamespaceTerminating(error: unknown): boolean {
  return hasStatus(error, 403) && error.causes.some(({ reason }) => reason === "NamespaceTerminating");
}

/** Also true for a moment after the kind's CRD was created. */
export function isKindNotServed(error: unknown): boolean {
  if (!hasStatus(error, 404) || error.details.name) return false;
  return error.reason !== "NotFound" || error.serverMessage.includes("could not find the requested resource");
}

/** The API has no code for an immutable field, only these words. */
const immutableWording =
  /is immutable|may not (change once set|change fields|be changed in an update)|cannot change roleRef|updates to .* are forbidden/;

/** The fields that an update may not change. None if the object is also invalid, as recreating it would fail. */
export function immutableFields(error: unknown): string[] {
  return hasStatus(error, 422) && error.causes.every(isAboutImmutable) ? immutableAmong(error) : [];
}

/** The same, whatever else is wrong with the object. */
export function immutableAmong(error: unknown): string[] {
  if (!hasStatus(error, 422) || isConflict(error)) return [];
  return [...new Set(error.causes.filter(isAboutImmutable).map(({ field }) => field))];
}

function isAboutImmutable({ reason, message }: StatusCause): boolean {
  // The server quotes the refused value first, and that may hold any words.
  return immutableWording.test(
    reason === "FieldValueInvalid" ? message.slice(message.lastIndexOf(": ") + 1) : message,
  );
}

export function isImmutableField(error: unknown): boolean {
  return immutableFields(error).length > 0;
}

/** Another Service has the port or address. */
export function isAllocated(error: unknown): boolean {
  return error instanceof ApiError && error.serverMessage.includes("already allocated");
}

const undeclared = "field not declared in schema";

/** The body fits its version, but the object has a field that is unknown to a version which it was written in before. */
export function isLostInConversion(error: unknown): boolean {
  if (!hasStatus(error, 500)) return false;
  return error.serverMessage.includes(undeclared) && !error.serverMessage.includes("typed patch object");
}

export function kindNotServed(asked: RequestSubject, apiVersion: string, kind: string): ApiError {
  const message = `${kind} is not served in ${apiVersion}. Check the apiVersion, or install its CustomResourceDefinition`;
  return new ApiError(asked, 404, { message, reason: "KindNotServed", details: {} });
}

/** The server answers 500 to these, though the fault is the object's. */
const badObject =
  /failed to create typed (patch|live) object|failed to convert (new|merged) object|field not declared in schema|request is too large|message larger than max/;

export function errorForReply(
  asked: RequestSubject,
  status: number,
  text: string,
  retryAfterMs?: number,
): Error {
  const refusal = readRefusal(status, text);
  const passing = status === 408 || status === 410 || status === 429 || (status >= 500 && status !== 501);
  if (passing && !badObject.test(refusal.message)) {
    const message = `${asked.subject}: cluster ${asked.cluster} answered ${status}: ${refusal.message}`;
    return new TransientError(message, {
      pause: status === 429 ? limitNameOf(asked.cluster) : undefined,
      retryAfterMs,
    });
  }
  if (status !== 401) return new ApiError(asked, status, refusal);
  const message = "the credentials were refused. Sign in again, or renew those in the kubeconfig";
  return new ApiError(asked, status, { ...refusal, message });
}

function readRefusal(status: number, text: string): Refusal {
  try {
    return Status.parse(JSON.parse(text));
  } catch {
    // A proxy's page, or the plain 404 for an unknown path.
    const message = cutShort(text.replace(/\s+/g, " ").trim(), 200) || `HTTP status ${status}`;
    return { message, reason: "", details: {} };
  }
}

export function codeOf(error: unknown): string {
  return error instanceof Error && "code" in error ? String(error.code) : "";
}

const tlsRefusal =
  /CERT|UNABLE_TO_VERIFY|ERR_OSSL|ALERT_UNKNOWN_CA|WRONG_VERSION_NUMBER|INVALID_(CA|PURPOSE)/;

/** For a request that got no answer. */
export function errorForSilence(cluster: string, server: string, error: unknown): Error {
  const code = codeOf(error);
  const why = messageOf(error).trim() || code;
  const where = `Cluster ${cluster} at ${server}`;
  if (tlsRefusal.test(code)) {
    return new PermanentError(
      `${where} has no trusted connection: ${why}. Check the kubeconfig's certificates.`,
    );
  }
  if (code === "UND_ERR_INVALID_ARG") {
    return new PermanentError(`${where} cannot be called: ${why}. Check the kubeconfig's user and proxy.`);
  }
  const pause = /TIMEOUT|TIMEDOUT/.test(code) ? limitNameOf(cluster) : undefined;
  return new TransientError(`${where} is unreachable: ${why}`, { pause });
}
