import type { ObjectOutcome } from "../model/deploy.ts";
import { NotFoundError } from "../model/errors.ts";
import type { Records } from "../pipeline/lanes/records.ts";

/**
 * What a deploy did to each object, with what those did that gave way to it: it finishes their rollout, and
 * by default no one hears of them. Nothing once the deploy is no longer on record.
 */
export async function readChanges(records: Records, id: string): Promise<ObjectOutcome[] | undefined> {
  const record = await records.find(id);
  if (!record) return undefined;
  const objects = [...record.objects];
  try {
    for await (const earlier of records.history([record.lane], id)) {
      if (earlier.state !== "superseded") break;
      objects.push(...earlier.objects);
    }
  } catch (error) {
    // It has just left the history, and its own changes are still worth telling.
    if (!(error instanceof NotFoundError)) throw error;
  }
  const newest = new Map<string, ObjectOutcome>();
  for (const object of objects.filter(isChange)) {
    const name = [object.apiVersion, object.kind, object.namespace, object.name].join(" ");
    if (!newest.has(name)) newest.set(name, object);
  }
  return [...newest.values()];
}

/** What a deploy that waits for approval would do. */
export async function readPlannedChanges(records: Records, id: string): Promise<ObjectOutcome[] | undefined> {
  return (await records.find(id))?.planned?.objects.filter(isChange);
}

function isChange({ action }: ObjectOutcome): boolean {
  return action !== "unchanged" && action !== "kept";
}
