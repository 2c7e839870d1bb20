import { z } from "zod";
import { PermanentError, TransientError } from "../../model/errors.ts";
import { parseImageReference } from "../../model/image-reference.ts";
import { previewLimits } from "../../model/preview-limits.ts";
import type { Registries } from "../../registry/client.ts";
import { digestOfTag } from "../../registry/manifests.ts";
import { registryLimitName } from "../../registry/reply.ts";
import { PreviewError } from "../author-note.ts";
import { limitsOf } from "../limits.ts";
import { type StageContext, type Wait, wait } from "../stage.ts";

/** The fewest digits by which a tag names a commit. */
const shortLength = 7;

/**
 * CI builds a preview's image from the same push that deploys it. Nothing once each of `images` that is named after the
 * commit is in its registry. The checkpoint is when the wait began.
 */
export async function awaitImages(
  images: readonly string[],
  registries: Registries,
  context: StageContext,
  checkpoint: unknown,
): Promise<Wait<number> | undefined> {
  const { preview } = context.spec;
  if (!preview || !context.deploy.kind.writes) return undefined;
  for (const image of new Set(images)) {
    if (!(await isMissing(image, preview.revision.slice(0, shortLength), registries, context))) continue;
    const now = context.now();
    const since = z.number().catch(now).parse(checkpoint);
    const deadline = since + preview.imageTimeoutMs;
    if (now >= deadline) {
      throw new PreviewError(
        `the image ${image} has not come within ${preview.imageTimeoutMs / 1000}s. Push it, and retry this deploy.`,
      );
    }
    const pauseMs = Math.min(Math.max((now - since) / 10, 500), 10_000);
    return wait(since, Math.min(now + pauseMs, deadline), { on: "readiness", reason: `the image ${image}` });
  }
  return undefined;
}

/** True only if its registry says so. The nodes may have credentials or a network that this worker lacks. */
async function isMissing(
  image: string,
  commit: string,
  registries: Registries,
  context: StageContext,
): Promise<boolean> {
  const { repository, tag, digest } = parseImageReference(image) ?? {};
  if (!repository || !tag?.includes(commit) || digest) return false;
  // Whether a tag with this commit's name exists tells its author nothing, so the app's own limits are enough.
  const limits = limitsOf(context).filter(({ name }) => name !== previewLimits(context.spec)?.name);
  const ask = async (): Promise<boolean> => {
    const client = await registries.open(repository, { ...context, limits });
    const name = registryLimitName(repository.host);
    return (await context.callHost(name, client.concurrency, () => digestOfTag(client, tag))) === undefined;
  };
  return ask().catch((error: unknown) => {
    if (!(error instanceof PermanentError || error instanceof TransientError)) throw error;
    context.warn(
      `It does not wait for the image ${image}, since its registry cannot be asked: ${error.message}`,
    );
    return false;
  });
}
