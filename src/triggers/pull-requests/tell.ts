import { z } from "zod";
import { keepComment } from "../../forges/forge.ts";
import { sha256 } from "../../model/digest.ts";
import { untilLabelCounts } from "./awaited.ts";
import type { Feature, Turn } from "./feature.ts";

const heading = "### Towline";

/** Gives each feature its turn, and has the request's one comment say what they do. Gives when to do so again. */
export async function tell(
  features: readonly Feature[],
  turn: Omit<Turn, "room">,
): Promise<number | undefined> {
  const { pipeline, forge, request, specs, notes } = turn;
  // Two installations may follow one repository with one account.
  const marker = `<!-- towline ${sha256(pipeline.config.redis.prefix).slice(0, 8)} -->`;
  const texts: string[] = [];
  const waits: number[] = [];
  const faults: unknown[] = [];
  for (const feature of features) {
    const room = forge.maxCommentLength - [marker, heading, ...texts, ""].join("\n\n").length;
    const { text, againInMs, fault } = await feature({ ...turn, room });
    if (text) texts.push(text);
    if (fault) faults.push(fault);
    if (againInMs !== undefined) waits.push(againInMs);
  }

  const labels = specs.map(({ pullRequests }) => pullRequests.label);
  const earlyMs = untilLabelCounts(request, labels, await pipeline.backend.records.now());
  if (earlyMs > 0) return Math.min(earlyMs, 1000, ...waits);

  const posted = await notes.read("comment", z.string());
  const nothing =
    request.state === "open"
      ? "There is nothing to show for this request."
      : `This request is ${request.state}.`;
  const text = [heading, ...(texts.length > 0 ? texts : [nothing])].join("\n\n");
  const isWanted = posted !== undefined || (texts.length > 0 && request.state === "open");
  if (isWanted && posted !== sha256(text)) {
    // The forge may take the comment and then fail to say so.
    await notes.write("comment", "");
    await keepComment(forge, request.number, marker, text);
    await notes.write("comment", sha256(text));
  }
  if (faults.length > 0) throw faults[0];
  return waits.length > 0 ? Math.min(...waits) : undefined;
}
