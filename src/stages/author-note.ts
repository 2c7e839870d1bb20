import { z } from "zod";
import { PermanentError } from "../model/errors.ts";
import type { StageName } from "../model/kinds.ts";
import { SecretMask } from "../model/secret-mask.ts";
import { LimitError } from "../model/team.ts";
import type { StageContext, Wait } from "./stage.ts";

// A deploy's error and hold are masked with the worker's credentials. Were they posted, an author could put a guess at
// one, or at its beginning, into a name, and see whether it is hidden. So a preview's comment quotes only this note.

export const AuthorNote = z.object({
  deploy: z.string(),
  error: z.string().optional(),
  /** The image that it waits for. */
  awaited: z.string().optional(),
});
export type AuthorNote = z.infer<typeof AuthorNote>;

export const authorNoteName = "for-author";

/** It has Towline's words and the author's, and none of a host or a cluster. */
export class PreviewError extends PermanentError {
  override name = "PreviewError";
}

/** Runs a stage. For a preview, it notes in the lane what the request's author may be told of that. */
export async function notingForAuthor<Result extends { kind: "done" } | Wait<unknown>>(
  stage: StageName,
  context: StageContext,
  run: (context: StageContext) => Promise<Result>,
): Promise<Result> {
  const { spec, deploy, lane } = context;
  if (!spec.preview || !deploy.kind.writes) return run(context);
  const note = (words: Omit<AuthorNote, "deploy">): Promise<void> =>
    lane.write(authorNoteName, { deploy: deploy.id, ...words });
  // A render has no credentials, so its mask need know only the Secrets that it comes across.
  const own = new SecretMask([], context.secrets);
  try {
    const result = await run(stage === "render" ? { ...context, secrets: own } : context);
    if (stage === "resolve" && result.kind === "wait") await note({ awaited: result.reason });
    return result;
  } catch (error) {
    const isOwnWords = error instanceof LimitError || error instanceof PreviewError;
    if (isOwnWords || (stage === "render" && error instanceof PermanentError))
      await note({ error: own.hide(error.message) });
    throw error;
  }
}
