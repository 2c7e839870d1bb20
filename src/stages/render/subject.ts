import { z } from "zod";
import { PermanentError } from "../../model/errors.ts";
import type { KubeObject } from "../../model/object.ts";
import { cutShort, SecretMask } from "../../model/secret-mask.ts";
import { BodyReader } from "../../store/packs.ts";
import type { Fetched, Rendered } from "../outputs.ts";
import { maskEarlierValues } from "../read-values.ts";
import { secretValues } from "../secret-values.ts";
import type { Services, Stage } from "../stage.ts";

const maxLength = 200;
const cacheTtlMs = 86_400_000;

/** Reports the commit's subject when `render` has ended, since only then are the app's Secrets known. */
export function withSubject(services: Services, render: Stage<Fetched, Rendered>): Stage<Fetched, Rendered> {
  return async (fetched, context, checkpoint) => {
    const { subject, revision } = fetched;
    if (!subject) return render(fetched, context, checkpoint);
    const report = (masked: string): void => {
      const shown = cutShort(context.secrets.hide(masked).replace(/\p{Cc}/gu, " "), maxLength);
      context.report({ subject: shown });
      context.log.info(`Commit ${revision.slice(0, 12)}: ${shown}`);
    };
    await maskEarlierValues(services.blobs, context);
    try {
      const result = await render(fetched, context, checkpoint);
      if (result.kind === "done") report(await withoutRendered(subject, result.output.objects, services));
      return result;
    } catch (error) {
      if (error instanceof PermanentError) report(subject);
      throw error;
    }
  };
}

/** Cached, so that an unchanged deploy loads no bodies. */
async function withoutRendered(
  subject: string,
  objects: readonly KubeObject[],
  { blobs, cache }: Services,
): Promise<string> {
  const secrets = objects.filter(({ identity }) => identity.group === "" && identity.kind === "Secret");
  if (secrets.length === 0) return subject;
  const key = [subject, secrets.map(({ digest }) => digest)];
  const entry = { kind: "subject", key, schema: z.string(), ttlMs: cacheTtlMs };
  const known = await cache.get(entry);
  if (known !== undefined) return known;
  const reader = new BodyReader(blobs);
  const bodies = await Promise.all(secrets.map((secret) => reader.stored(secret)));
  const masked = new SecretMask(bodies.flatMap(secretValues)).hide(subject);
  await cache.set(entry, masked);
  return masked;
}
