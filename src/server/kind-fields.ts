import type { DeployRequest } from "../api/client.ts";
import { DeployKind, fieldsSet } from "../model/deploy.ts";
import { kinds } from "../pipeline/kinds.ts";
import { HttpError } from "./errors.ts";

const fetching = DeployKind.options.filter((kind) => kinds[kind].stages[0] === "fetch");

/** The fields that only some kinds take. Rights are decided on them, so one that has no effect must not pass. */
const takenBy = new Map<keyof DeployRequest, readonly DeployKind[]>([
  ["to", ["rollback"]],
  ["resume", ["deploy"]],
  ["offline", fetching.filter((kind) => !kinds[kind].stages.includes("apply"))],
  ["ref", fetching],
  ["promote", fetching],
  ["labels", fetching],
  ["builds", fetching],
  ["fixedImages", fetching],
  ["updateImages", fetching],
  ["resetImages", fetching],
]);

/** Refuses what the command line has no flag for, such as a `deploy` with the `to` of a rollback. */
export function checkKindFields(request: DeployRequest): void {
  const { kind = "deploy" } = request;
  const set = fieldsSet(request);
  for (const [field, takers] of takenBy) {
    if (!set.includes(field) || takers.includes(kind)) continue;
    throw new HttpError(
      400,
      `${field}: does not go with the kind ${kind}, only with: ${takers.join(", ")}.`,
      field,
    );
  }
}
