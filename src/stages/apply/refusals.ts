import { ApiError, isForbidden, isNamespaceMissing, isNamespaceTerminating } from "../../kube/errors.ts";
import { PermanentError, TransientError } from "../../model/errors.ts";
import { describeIdentity } from "../../model/identity.ts";
import { describeOrigin, type KubeObject } from "../../model/object.ts";

const mostListed = 10;

/** `Deployment shop/web (base/web.yaml:3)`. */
export function describeObject({ identity, origin }: KubeObject): string {
  return `${describeIdentity(identity)} (${describeOrigin(origin)})`;
}

export function refusal(object: KubeObject, why: string): PermanentError {
  return new PermanentError(`${describeObject(object)}: ${why}`);
}

/** The API server's refusal of an object with its origin and the next thing to do. Other errors pass. */
export function explained(object: KubeObject, error: unknown): unknown {
  if (!(error instanceof ApiError)) return error;
  if (isNamespaceTerminating(error)) return namespaceLeaving(object.identity.namespace);
  const words = error.serverMessage
    .replace(/^failed to create typed patch object \(.*?\): /, "")
    .replace(/^\S+ ".*?" is invalid: /, "")
    .replace(/\.$/, "");
  return refusal(object, `${words}.${advice(error)}`);
}

/** Retried, since it can be made again once it is gone. */
export function namespaceLeaving(name: string): TransientError {
  return new TransientError(`Namespace ${name} is being deleted. Deploy again once it is gone.`);
}

function advice(error: ApiError): string {
  if (isNamespaceMissing(error)) return " Add the Namespace to the app, or create it first.";
  if (isForbidden(error) && /cannot \w+ resource|attempting to grant/.test(error.serverMessage)) {
    return " Grant that to the cluster's credentials.";
  }
  return [400, 422, 500].includes(error.status) ? " Correct it and deploy again." : "";
}

/** One line, or a count and a line each. */
export function listed(what: string, lines: readonly string[]): string {
  if (lines.length === 1) return lines.join();
  const more = lines.length > mostListed ? [`and ${lines.length - mostListed} more`] : [];
  return [`${lines.length} ${what}:`, ...lines.slice(0, mostListed), ...more].join("\n  ");
}

/** Throws the refusals as one. Any other error goes first, as it leaves open what became of its request. */
export function throwTogether(errors: readonly unknown[]): void {
  const refusals = errors.filter((error) => error instanceof PermanentError);
  for (const error of errors) if (!(error instanceof PermanentError)) throw error;
  const messages = refusals.map(({ message }) => message);
  if (messages.length > 0) throw new PermanentError(listed("objects were refused", messages));
}

/** Like `Promise.all`, but no request is still under way when it fails, and it tells of every refusal. */
export async function allAnswered<T>(requests: readonly Promise<T>[]): Promise<T[]> {
  const results = await Promise.allSettled(requests);
  throwTogether(results.flatMap((result) => (result.status === "rejected" ? [result.reason] : [])));
  return results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : []));
}
