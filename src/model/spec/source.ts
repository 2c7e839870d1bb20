import { z } from "zod";
import { parseOciUrl } from "../oci-url.ts";
import { CopyStep, mostCopySteps, mostParts } from "./copy-step.ts";
import { accessFields } from "./source-access.ts";
import { verifyField } from "./verify.ts";

/** The highest tag within `range`, of those that match the regular expression `filter`. */
export const TagRange = z.object({ range: z.string(), filter: z.string().optional() });
export type TagRange = z.infer<typeof TagRange>;

/** One layer of an artifact: the first of this media type, or else the first of all. */
export const LayerChoice = z.object({
  mediaType: z.string().optional(),
  /** A chart stays in the directory that its archive has. */
  keepDirectory: z.boolean().optional(),
});
export type LayerChoice = z.infer<typeof LayerChoice>;

/** Patterns that follow those of `.sourceignore` files. Absent when nothing is left out, and no such file is read. */
const ignore = z.array(z.string()).optional();

/** A source with one location. `path` is `/`-separated and relative to the source's root; `.` is the root. */
export const PlainSource = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("git"),
    url: z.string(),
    ref: z.string().optional(),
    path: z.string(),
    /** In place of `ref`. */
    tags: TagRange.optional(),
    /** False leaves their directories empty. */
    submodules: z.boolean().optional(),
    ignore,
    secret: accessFields.secret,
    caSecret: accessFields.caSecret,
    verify: verifyField,
  }),
  /** `dir` is absolute, on the producer's machine. An `uploaded` one came over HTTP, and is trusted as a remote source is. */
  z.object({
    kind: z.literal("dir"),
    dir: z.string(),
    path: z.string(),
    uploaded: z.boolean().optional(),
    ignore,
  }),
  /** `url` is `oci://host/repository`, with a tag or with the digest of a manifest or of one layer. */
  z.object({
    kind: z.literal("oci"),
    url: z.string(),
    path: z.string(),
    /** In place of a tag in `url`. */
    tags: TagRange.optional(),
    layer: LayerChoice.optional(),
    ignore,
    ...accessFields,
    verify: verifyField,
  }),
  /** The files' text by name. No config has one: it holds a Kyma Manifest's `resource`. */
  z.object({ kind: z.literal("inline"), files: z.record(z.string(), z.string()), path: z.string() }),
]);
export type PlainSource = z.infer<typeof PlainSource>;

/** It stands in a composed source's revision, between "=" and ",". */
export const PartName = z
  .string()
  .regex(/^[a-zA-Z0-9][\w.-]{0,62}$/, 'must be up to 63 letters, digits, "-", "_" and ".".');

export const Source = z.discriminatedUnion("kind", [
  ...PlainSource.options,
  /** What the steps copy from its parts, in order. */
  z.object({
    kind: z.literal("compose"),
    parts: z
      .record(PartName, PlainSource)
      .refine((parts) => Object.keys(parts).length <= mostParts, `must have at most ${mostParts} parts.`),
    copy: z.array(CopyStep).min(1).max(mostCopySteps),
    path: z.string(),
  }),
]);
export type Source = z.infer<typeof Source>;
export type SourceKind = Source["kind"];
export type SourceOf<K extends SourceKind> = Extract<Source, { kind: K }>;

/** The git ref or the registry's tag whose push changes a source. With `tags`, it is any of those instead. */
export type Followed = { tags?: TagRange } & (
  | { in: "git"; url: string; ref: string }
  | { in: "registry"; repositoryId: string; tag: string }
);

/** The part that stands for a composed source, in its revision and for `--ref`: its only part, or its only git part. */
export function mainPart({ parts }: SourceOf<"compose">): [name: string, part: PlainSource] | undefined {
  const all = Object.entries(parts);
  const [main, ...others] = all.length === 1 ? all : all.filter(([, { kind }]) => kind === "git");
  return others.length === 0 ? main : undefined;
}

/** What code outside fetch asks of a source. No field is optional, so that a new kind must answer each. */
export interface SourceFacts {
  /** Its URL or directory as written, and so perhaps with a password. */
  location: string | undefined;
  /** Where its files come from, without ref, path or password. Inventories store its digest, so it must not change. */
  identity: string | undefined;
  /** The ref that it names apart from its location. A deployer may always ask for that one. */
  ref: string | undefined;
  followed: Followed | undefined;
  /** The directory that the producer must pack, since workers cannot see it. */
  localDirectory: string | undefined;
  /** The program that fetch runs for it. */
  program: string | undefined;
}

const facts: { [K in SourceKind]: (source: SourceOf<K>) => SourceFacts } = {
  git: ({ url, ref, tags }) => ({
    location: url,
    identity: url.replace(/\/\/[^/]*@/, "//"),
    ref,
    followed: { in: "git", url, ref: ref ?? "HEAD", ...(tags && { tags }) },
    localDirectory: undefined,
    program: "git",
  }),
  dir: ({ dir }) => ({
    location: dir,
    identity: dir,
    ref: undefined,
    followed: undefined,
    localDirectory: dir,
    program: undefined,
  }),
  oci: ({ url, tags }) => {
    const image = parseOciUrl(url);
    return {
      location: url,
      identity: image?.repository.id ?? url,
      ref: undefined,
      followed:
        image && !image.digest
          ? {
              in: "registry",
              repositoryId: image.repository.id,
              tag: image.tag ?? "latest",
              ...(tags && { tags }),
            }
          : undefined,
      localDirectory: undefined,
      program: undefined,
    };
  },
  inline: () => ({
    location: undefined,
    identity: undefined,
    ref: undefined,
    followed: undefined,
    localDirectory: undefined,
    program: undefined,
  }),
  // These sum up its parts. Code that must miss none of them asks `plainSources`.
  compose: (source) => {
    const parts = Object.values(source.parts).map(sourceFacts);
    const [, main] = mainPart(source) ?? [];
    return {
      location: (main ? sourceFacts(main) : parts[0])?.location,
      // The first part's, so that a source which gains a part is still the same.
      identity: parts[0]?.identity,
      ref: main && sourceFacts(main).ref,
      followed: parts.find(({ followed }) => followed)?.followed,
      localDirectory: undefined,
      program: parts.find(({ program }) => program)?.program,
    };
  },
};

export function sourceFacts(source: Source): SourceFacts {
  return factsFor(source.kind)(source);
}

function factsFor<K extends SourceKind>(kind: K): (source: SourceOf<K>) => SourceFacts {
  return facts[kind];
}
