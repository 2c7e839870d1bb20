import { z } from "zod";

/** Ids go into paths, and commits into git's command line. */
export const Id = z.int().positive();
export const Commit = z.string().regex(/^(?:[0-9a-f]{40}|[0-9a-f]{64})$/);

/** In milliseconds. */
export const Time = z.iso.datetime({ offset: true }).transform((text) => Date.parse(text));

export const Repository = z.object({ default_branch: z.string().min(1) });

/** What a forge gives back for something that it has made or changed. A proxy's page with the status 200 is not that. */
export const Stored = z.object({ id: z.number() });
