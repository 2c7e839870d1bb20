import { createReadStream } from "node:fs";
import { text } from "node:stream/consumers";
import { z } from "zod";
import { generationLabel, hookName } from "./content.ts";

const Event = z.object({
  verb: z.string(),
  requestURI: z.string(),
  requestReceivedTimestamp: z.string(),
  objectRef: z.object({ namespace: z.string(), name: z.string() }),
  responseStatus: z.object({ code: z.number() }),
});

/** A change that the API server made. */
export interface Write {
  at: number;
  effect: "create" | "update" | "delete";
  namespace: string;
  name: string;
  /** Of the content, where it has one. */
  generation: number | undefined;
}

/** Towline's writes, in the order of their arrival. They are logged as they end, which may be another. */
export async function readWrites(auditLog: string, start: number): Promise<Write[]> {
  const lines = (await text(createReadStream(auditLog, { start }))).split("\n").slice(0, -1);
  return lines
    .filter(
      (line) => line.startsWith('{"kind"') && /"verb":"(patch|delete)".*"userAgent":"towline/.test(line),
    )
    .flatMap((line) => Event.safeParse(JSON.parse(line)).data ?? [])
    .filter(({ responseStatus, requestURI }) => responseStatus.code < 300 && !requestURI.includes("dryRun"))
    .sort((a, b) => (a.requestReceivedTimestamp < b.requestReceivedTimestamp ? -1 : 1))
    .map(({ verb, requestURI, requestReceivedTimestamp, objectRef, responseStatus }) => ({
      ...objectRef,
      at: Date.parse(requestReceivedTimestamp),
      effect: verb === "delete" ? "delete" : responseStatus.code === 201 ? "create" : "update",
      generation: Number(new URLSearchParams(requestURI.split("?")[1]).get(generationLabel)) || undefined,
    }));
}

export interface Course {
  /** The names of a generation's objects. */
  has(generation: number, name: string): boolean;
  /** The newest generation that a deploy had finished applying by then. */
  appliedAt(time: number): number;
}

export interface Irregularities {
  /** Older content in place of newer. */
  overwrites: Write[];
  /** Deletes of what the newest content so far has. */
  wrongPrunes: Write[];
  /** Objects that an old deploy created where a newer one had finished without them. */
  lateCreates: Write[];
}

/** Judges one lane's writes. */
export function findIrregularities(writes: readonly Write[], course: Course): Irregularities {
  const found: Irregularities = { overwrites: [], wrongPrunes: [], lateCreates: [] };
  const standing = new Map<string, number>();
  let newest = 0;
  for (const write of writes) {
    const { effect, name, generation, at } = write;
    if (effect === "delete") {
      if (name !== hookName && course.has(newest, name)) found.wrongPrunes.push(write);
      standing.delete(name);
    }
    if (generation === undefined) continue;
    if (generation < Math.max(standing.get(name) ?? 0, course.appliedAt(at)))
      (effect === "create" ? found.lateCreates : found.overwrites).push(write);
    standing.set(name, generation);
    // A hook runs while the generation before it may still be whole.
    if (name !== hookName) newest = Math.max(newest, generation);
  }
  return found;
}
