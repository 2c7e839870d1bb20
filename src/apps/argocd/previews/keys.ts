import type { Config } from "../../../config/config.ts";
import { repositoryEntry } from "../../../config/repository-entry.ts";
import { readUrl } from "../../../formats/git-url.ts";
import { hasMark, mapTexts, tagMarks, withTags } from "../../../formats/preview-tags.ts";
import { repositoryKey } from "../../../formats/repository-key.ts";
import {
  isMap,
  type Json,
  type JsonMap,
  mapAt,
  mapsAt,
  stringAt,
  stringifyJson,
} from "../../../model/json.ts";
import { sourcesOf } from "../application/application.ts";
import { FieldError } from "../field-error.ts";
import { withoutUnset } from "../fields.ts";
import type { Previewed } from "./expand.ts";

/** The keys of an app that has only previews, named `app`. `translate` gives those of an Application. */
export async function previewKeys(
  { generator, application }: Previewed,
  { app, config }: { app: string; config: Config },
  translate: (application: JsonMap) => Promise<JsonMap>,
): Promise<JsonMap> {
  const { label, base, everySeconds = 0 } = generator;
  const repository = repositoryOf({ generator, application }, config);
  // How a source is rendered is found out on the base branch.
  const atBase = mapTexts(application, (text, path) =>
    path.at(-1) === "targetRevision" && isRequestRevision(text) ? (base ?? "HEAD") : text,
  );
  const { replaces, poll, installs = [], ...keys } = await translate(isMap(atBase) ? atBase : application);
  const [shared, own] = split(keys);
  const parts = mapsAt(installs, []).map(splitInstall);
  const overrides = parts.flatMap(([{ name = app }, changed]) =>
    Object.keys(changed).length > 0 ? [[String(name), changed] as const] : [],
  );
  if ([own, ...parts.map(([, changed]) => changed)].some(({ source }) => source))
    throw new FieldError(["spec"], "can have the request in a source only as all of its targetRevision.");
  const preview = withoutUnset({
    ...{ only: true, repository, base, label, ...own },
    namespace: keys.namespace,
    installs: Object.fromEntries(overrides),
  });
  return {
    ...shared,
    installs: parts.map(([kept]) => kept),
    pullRequests: withoutUnset({
      every: everySeconds > 0 ? `${everySeconds}s` : undefined,
      preview: mapTexts(preview, withTags),
    }),
  };
}

function isRequestRevision(text: string): boolean {
  return text === tagMarks.revision || text === tagMarks.branch;
}

/** As the template spells it, if it has it. */
function repositoryOf({ generator, application }: Previewed, config: Config): string {
  const sources = sourcesOf(application).map((source) => ({
    url: stringAt(source, ["repoURL"]) ?? "",
    moves: isRequestRevision(stringAt(source, ["targetRevision"]) ?? ""),
  }));
  const moving = sources.find(({ moves }) => moves)?.url;
  const named = generator.repository ?? moving;
  if (named === undefined)
    throw new FieldError(
      [...generator.path, "gitlab", "project"],
      "must be the project's path, and not its id.",
    );
  if (sources.some(({ url, moves }) => moves !== (repositoryKey(url) === repositoryKey(named))))
    throw new FieldError(
      ["spec"],
      `must have head_sha as the targetRevision of each source in ${named}, and of no other.`,
    );
  const url = readUrl(moving ?? named);
  if (!url || url.protocol === "file" || !repositoryEntry(url, config).forge)
    throw new FieldError(
      generator.path,
      `needs an entry with "forge" under "repositories", for ${moving ?? named}.`,
    );
  return moving ?? named;
}

/** The keys that are the same for all requests, and the others. */
function split(keys: JsonMap): [shared: JsonMap, own: JsonMap] {
  const varies = ([, value]: [string, Json]): boolean => hasMark(stringifyJson(value));
  const entries = Object.entries(keys);
  return [
    Object.fromEntries(entries.filter((one) => !varies(one))),
    Object.fromEntries(entries.filter(varies)),
  ];
}

/** A chart's address stays with the app, which is not whole without it. An overlay that stayed would lose its namespace. */
function splitInstall({ helm, overlay, ...install }: JsonMap): [shared: JsonMap, own: JsonMap] {
  const [shared, own] = split(install);
  const [chart, values] = split(mapAt(helm, []) ?? {});
  return [
    { ...shared, ...(helm && { helm: chart }) },
    { ...own, ...withoutUnset({ helm: values, overlay }) },
  ];
}
