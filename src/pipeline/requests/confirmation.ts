import type { DeployRequest } from "../../api/client.ts";
import type { Trigger } from "../../model/deploy.ts";
import { FieldError } from "../../model/errors.ts";
import { defaultKind, fetches, kinds } from "../../model/kinds.ts";
import { DeployOptions, fieldsSet } from "../../model/options.ts";
import type { Backend } from "../backend.ts";
import { type DeployRecord, type Fields, kindOf } from "../lanes/record.ts";
import type { Entry } from "../lanes/transitions/enter.ts";
import { storedObjects } from "./restoring.ts";

/** The fields of a request that make no difference to a diff. */
const besideDiff: readonly string[] = [
  ...["app", "target", "kind", "confirm"],
  ...["wait", "resume", "suspendedAt", "reason", "override"],
];

/** The deploy that carries out a diff: with its spec and options, at its revisions and with its images. */
export async function confirmationEntry(
  { records, store: { blobs } }: Backend,
  request: DeployRequest & { confirm: string },
  trigger: Trigger,
): Promise<Entry> {
  const diff = await records.get(request.confirm);
  checkConfirmable(request, diff);
  const { id, terms, createdAt, spec, snapshots, revision, revisions, subject, content, inputs } = diff;
  // A deploy still passes every stage, since its gates and the lane's notes of a chart's passwords rest on that.
  const isFetched = fetches(kindOf(diff));
  const fields: Fields = isFetched
    ? { snapshots, revision, revisions, subject }
    : (await storedObjects(blobs, diff)).fields;
  const images = isFetched ? await blobs.putJson(diff.images) : undefined;
  return {
    // Derived, so that to confirm a diff twice is to make one deploy.
    id: `d-${blobs.sealer.digest(`confirm ${id}`).slice(0, 12)}`,
    terms: {
      ...terms,
      ...{ kind: request.kind ?? defaultKind, trigger, fleet: undefined },
      options: { ...terms.options, ...optionsSet(request) },
      shown: { at: createdAt, content, inputs, images },
    },
    fields: { ...fields, spec },
    blobs: [...(await records.keptBlobs(id)), ...(images ? [images] : [])],
  };
}

function optionsSet(request: DeployRequest): DeployOptions {
  const set = fieldsSet(request);
  return DeployOptions.parse(
    Object.fromEntries(Object.entries(request).filter(([name]) => set.includes(name))),
  );
}

function checkConfirmable(request: DeployRequest, diff: DeployRecord): void {
  const { app, kind = defaultKind, target = diff.terms.target } = request;
  const { id, terms, state, lane } = diff;
  const other = fieldsSet(request).find((name) => !besideDiff.includes(name));
  if (other) throw new FieldError(other, "does not go with confirm. Give it to the diff.");
  if (kindOf(diff).writes || kindOf(diff).purpose !== kinds[kind].purpose)
    throw new FieldError("confirm", `${id} is a ${terms.kind}, and not the diff of a ${kind}.`);
  if (terms.app !== app || [target].flat().some((name) => name !== terms.target))
    throw new FieldError("confirm", `${id} is a diff of ${lane}. Name that app and that target alone.`);
  if (state !== "succeeded") throw new FieldError("confirm", `${id} is ${state}, so it has shown nothing.`);
}
