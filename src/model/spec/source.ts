import { z } from "zod";
import { parseOciUrl } from "../oci-url.ts";

/** `path` is `/`-separated and relative to the source's root; `.` is the root. */
export const Source = z.discriminatedUnion("kind", [
  z.object({ kind: z.literal("git"), url: z.string(), ref: z.string().optional(), path: z.string() }),
  /** `dir` is absolute, on the producer's machine. An `uploaded` one came over HTTP, and is trusted as a remote source is. */
  z.object({ kind: z.literal("dir"), dir: z.string(), path: z.string(), uploaded: z.boolean().optional() }),
  /** `url` is `oci://host/repository`, with a tag or with the digest of a manifest or of one layer. */
  z.object({ kind: z.literal("oci"), url: z.string(), path: z.string() }),
  /** The files' text by name. No config has one: it holds a Kyma Manifest's `resource`. */
  z.object({ kind: z.literal("inline"), files: z.record(z.string(), z.string()), path: z.string() }),
]);
export type Source = z.infer<typeof Source>;
export type SourceKind = Source["kind"];
export type SourceOf<K extends SourceKind> = Extract<Source, { kind: K }>;

/** The git ref or the registry's tag whose push changes a source. */
export type Followed =
  { in: "git"; url: string; ref: string } | { in: "registry"; repositoryId: string; tag: string };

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
  git: ({ url, ref }) => ({
    location: url,
    identity: url.replace(/\/\/[^/]*@/, "//"),
    ref,
    followed: { in: "git", url, ref: ref ?? "HEAD" },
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
  oci: ({ url }) => {
    const image = parseOciUrl(url);
    return {
      location: url,
      identity: image?.repository.id ?? url,
      ref: undefined,
      followed:
        image && !image.digest
          ? { in: "registry", repositoryId: image.repository.id, tag: image.tag ?? "latest" }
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
};

export function sourceFacts(source: Source): SourceFacts {
  return factsFor(source.kind)(source);
}

function factsFor<K extends SourceKind>(kind: K): (source: SourceOf<K>) => SourceFacts {
  return facts[kind];
}
