import { z } from "zod";
import { NotFoundError, TransientError, UsageError } from "../../model/errors.ts";
import { Identity } from "../../model/identity.ts";
import { AppSpec } from "../../model/spec/spec.ts";
import { LogRequest, ObjectDetail, PodLog, Tree } from "../../model/tree.ts";
import type { Backend } from "../backend.ts";

// A look is a question about a lane's cluster, which a worker answers at once. It travels by publish and subscribe.

export const Question = z.discriminatedUnion("at", [
  z.object({ at: z.literal("tree") }),
  z.object({ at: z.literal("object"), identity: Identity }),
  LogRequest.extend({ at: z.literal("log") }),
]);
export type Question = z.infer<typeof Question>;

export interface Answers {
  tree: Tree;
  object: ObjectDetail;
  log: PodLog;
}
export const answers: { [K in keyof Answers]: z.ZodType<Answers[K]> } = {
  tree: Tree,
  object: ObjectDetail,
  log: PodLog,
};

export const Look = z.object({
  lane: z.string(),
  /** The asker's config, for a lane of which Redis knows nothing. */
  configured: AppSpec.optional(),
  question: Question,
});
export type Look = z.infer<typeof Look>;

/** Which namespaces an app's previews have in a cluster. It is about no lane, since Redis may have lost those. */
export const PreviewsLook = z.object({ app: z.string(), repository: z.string(), cluster: z.string() });
export type PreviewsLook = z.infer<typeof PreviewsLook>;

/** The errors that keep their kind on the way back. Any other means that the cluster cannot be read now. */
export const faults = { missing: NotFoundError, usage: UsageError, unavailable: TransientError };
export const Fault = z.enum(Object.keys(faults) as (keyof typeof faults)[]);

export const Reply = z.union([
  z.object({ fault: Fault, message: z.string() }),
  z.object({ answer: z.unknown() }),
]);
export type Reply = z.infer<typeof Reply>;

/** `content` is a sealed `Look` or `Reply`, in base64. */
export const Letter = z.object({ id: z.string(), from: z.string(), content: z.string() });
export type Letter = z.infer<typeof Letter>;

/** A worker gives up after this long, and an asker somewhat later. */
export const lookTimeoutMs = 15_000;

export function workersAddress({ queues }: Backend): string {
  return `${queues.name}:looks`;
}
