import { createReadStream } from "node:fs";
import { readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { z } from "zod";
import { generationLabel, hookName } from "./content.ts";
import type { Lane } from "./lane.ts";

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

/** Towline's writes in the namespaces that begin with `prefix`, in the order of their arrival and not of their end. */
export async function readWrites(auditLog: string, prefix: string): Promise<Write[]> {
  const isWrite = new RegExp(
    `^{"kind".*"verb":"(patch|delete)".*"userAgent":"towline.*"namespace":"${prefix}.*}$`,
  );
  // The API server moves a full log aside, under a name with the time in it.
  const names = (await readdir(dirname(auditLog))).filter((name) =>
    name.startsWith(basename(auditLog, ".log")),
  );
  const lines: string[] = [];
  for (const name of names.filter((name) => name.endsWith(".log"))) {
    for await (const line of createInterface(createReadStream(join(dirname(auditLog), name))))
      if (line.includes(prefix) && isWrite.test(line)) lines.push(line);
  }
  return lines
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

export interface Irregularities {
  /** Older content in place of newer. */
  overwrites: Write[];
  /** Deletes of what the newest content so far has. */
  wrongPrunes: Write[];
  /** Objects that an old deploy created where a newer one had finished without them. */
  lateCreates: Write[];
  /** Writes, to a suspended lane, of what was committed after the suspension began. */
  whileSuspended: Write[];
}

export function findIrregularities(writes: readonly Write[], lane: Lane): Irregularities {
  const found: Irregularities = { overwrites: [], wrongPrunes: [], lateCreates: [], whileSuspended: [] };
  const standing = new Map<string, number>();
  let newest = 0;
  for (const write of writes.filter(({ namespace }) => namespace === lane.name)) {
    const { effect, name, generation, at } = write;
    if (effect === "delete") {
      if (lane.needs(name, newest, at)) found.wrongPrunes.push(write);
      standing.delete(name);
    }
    if (generation === undefined) continue;
    if (
      lane.suspensions.some((suspension) => generation > suspension.generation && at < suspension.resumedAt)
    )
      found.whileSuspended.push(write);
    const rank = lane.rankOf(generation, at);
    if (rank < Math.max(standing.get(name) ?? 0, lane.appliedAt(at)))
      (effect === "create" ? found.lateCreates : found.overwrites).push(write);
    standing.set(name, rank);
    // A hook runs while the generation before it may still be whole.
    if (name !== hookName) newest = Math.max(newest, rank);
  }
  return found;
}
