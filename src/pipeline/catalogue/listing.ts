import { z } from "zod";
import { AppOrigin, AppStanding, CatalogueProblem } from "../../model/catalogue.ts";
import type { Json } from "../../model/json.ts";
import { PlainSource } from "../../model/spec/source.ts";
import { AppSpec } from "../../model/spec/spec.ts";

// These are stored formats: a new key is optional or has a default.

/** One app, as one provider has found it. */
export const Listing = z.object({
  specs: z.array(AppSpec),
  /** As a config would have it. */
  definition: z.custom<Json>(),
  origin: AppOrigin,
  standing: AppStanding,
  /** When the discovery that first found it began. Of two apps with one name, the later is the newcomer. */
  since: z.number(),
  /** What its definition came out of: another app, or a resource such as an ApplicationSet. */
  within: z.array(z.string()).default([]),
  /** The provider's `settings` that a team's app was built under. */
  builtUnder: z.string().optional(),
  /** Its own tool would leave its objects when it is gone. */
  keepsObjects: z.boolean().optional(),
  /** The targets that it has lost, and that may still have something deployed. */
  dropped: z.array(AppSpec).optional(),
  /** For one that is gone or has lost targets: when the last discovery began that still found all of it, and the next. */
  lastSeen: z.number().optional(),
  goneAt: z.number().optional(),
  /** Why those are not deleted. */
  removal: z.string().optional(),
  /** Why apps within it may be missing. */
  message: z.string().optional(),
});
export type Listing = z.infer<typeof Listing>;

/** The lanes that a provider no longer defines. */
export function goneSpecs({ standing, specs, dropped = [] }: Listing): AppSpec[] {
  return standing === "gone" ? [...specs, ...dropped] : dropped;
}

/** What a provider's last discovery has to say besides its apps. */
export const Report = z.object({
  problems: z.array(CatalogueProblem.extend({ since: z.number() })),
  /** The sources in which a push may change what it finds. */
  follows: z.array(PlainSource),
});
export type Report = z.infer<typeof Report>;
