import { repositoryKey } from "../formats/repository-key.ts";
import { mapSourcesOf } from "../model/spec/plain-sources.ts";
import { type PlainSource, sourceFacts } from "../model/spec/source.ts";
import type { AppSpec } from "../model/spec/spec.ts";
import type { ProviderConfig } from "./discover.ts";

/**
 * The spec with its entry's `verify` on each source that is the entry's repository, at any ref. Otherwise a push that
 * discovery refuses would still deploy the apps that were found before it.
 */
export function verifiedAsEntry(spec: AppSpec, entry: ProviderConfig | undefined): AppSpec {
  const root = entry?.root;
  if (!root || !("verify" in root) || !root.verify) return spec;
  const { verify } = root;
  const add = (source: PlainSource): PlainSource =>
    source.kind === root.kind && repositoryOf(source) === repositoryOf(root)
      ? { ...source, verify: [...verify, ...(source.verify ?? [])] }
      : source;
  return mapSourcesOf(spec, add);
}

function repositoryOf(source: PlainSource): string | undefined {
  return (source.kind === "git" ? repositoryKey(source.url) : undefined) ?? sourceFacts(source).identity;
}
