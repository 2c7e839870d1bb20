import { previews } from "../previews/feature.ts";
import { awaitedLabels } from "./awaited.ts";
import { diffs } from "./diffs/diffs.ts";
import type { Feature } from "./feature.ts";

/** The sections of the comment, in order. Each may take the room that those before it leave. */
export const features: readonly Feature[] = [awaitedLabels, previews, diffs];
