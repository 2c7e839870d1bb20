import { kustomizationNames } from "../../../formats/kustomize/kustomization.ts";
import { readYaml } from "../../../formats/yaml/yaml.ts";
import { isMap, type JsonMap, mapAt } from "../../../model/json.ts";
import type { Survey } from "../../provider.ts";
import type { Readers } from "../../reading/limits.ts";
import { asField, FieldError } from "../field-error.ts";
import { isUnset, readFields, withoutNulls, withoutUnset } from "../fields.ts";
import { withoutBlankOptions } from "../sets/application.ts";
import type { Settings } from "../settings/settings.ts";
import type { Contents, ContentsReader } from "./contents.ts";
import { directoryInstall } from "./directory.ts";
import { helmInstall } from "./helm.ts";
import { kustomizeInstall } from "./kustomize.ts";
import { cleanPath, locationOf } from "./locations.ts";
import type { Reading } from "./reading.ts";
import { type Application, ApplicationSource } from "./schema.ts";
import { type Owner, variablesOf } from "./variables.ts";

export interface Surroundings {
  survey: Survey;
  settings: Settings;
  reader: ContentsReader;
}

const translators = { helm: helmInstall, kustomize: kustomizeInstall, directory: directoryInstall };
type SourceType = keyof typeof translators;
const types = Object.keys(translators).filter((key): key is SourceType => key in translators);
const signs = [...kustomizationNames, "Chart.yaml"];

/** An app's `source` and `installs`. A Secret of Argo CD's can be read only by an app that is `atHome`, in its cluster. */
export async function installKeys(
  { spec }: Application,
  { app, owner, atHome, readers }: { app: string; owner: Owner; atHome: boolean; readers: Readers },
  { survey, settings, reader }: Surroundings,
): Promise<JsonMap> {
  const isSingle = spec.sources.length === 0;
  const sources = (isSingle ? [spec.source && withoutBlankOptions(spec.source)] : spec.sources).map(
    (written, at) => {
      const path = isSingle ? ["spec", "source"] : ["spec", "sources", at];
      const source = readFields(ApplicationSource, written, path);
      const { repoURL, targetRevision = "", chart, ref } = source;
      if (!source.path && !chart && (isSingle || !ref))
        throw new FieldError(path, 'needs a path or a chart. The root of a repository is the path ".".');
      if (chart && ref) throw new FieldError([...path, "ref"], "cannot refer to a chart. Remove it.");
      const secret = atHome ? settings.logins.find(repoURL, owner.project) : undefined;
      const unverified = chart ? undefined : locationOf(survey.provider, repoURL, targetRevision, secret);
      const location = settings.signatures.verified(unverified, owner.project);
      return { source, path, secret, location, name: `source-${at + 1}` };
    },
  );
  const refs = new Map<string, JsonMap>();
  for (const { source, path, location } of sources) {
    if (!source.ref || !location) continue;
    if (refs.has(`$${source.ref}`))
      throw new FieldError([...path, "ref"], "is another source's as well. Rename one of them.");
    refs.set(`$${source.ref}`, location);
  }
  const rendered = sources.filter(({ source }) => source.path || source.chart);
  if (rendered.length === 0)
    throw new FieldError(["spec", "sources"], "needs a source with a path or a chart.");

  const overrides = ["", ...owner.instanceNames.map((name) => `-${name}`)].map(
    (name) => `.argocd-source${name}.yaml`,
  );
  const installs: JsonMap[] = [];
  for (const { name, ...one } of rendered) {
    const directory = one.location ? cleanPath(one.source.path ?? "") : ".";
    const contents =
      one.location && (await reader.at(one.location, directory, [...signs, ...overrides], readers));
    const installName = rendered.length > 1 ? name : app;
    const expand = variablesOf(owner, one.source);
    const reading = { ...one, directory, contents, refs, installName, owner, expand, settings };
    installs.push({ ...(rendered.length > 1 && { name }), ...(await translateSource(reading, overrides)) });
  }
  if (installs.length > 1) return { installs };
  const { source, ...install } = installs[0] ?? {};
  return withoutUnset({ source, installs: [install] });
}

async function translateSource(reading: Reading, overrides: readonly string[]): Promise<JsonMap> {
  const { path, location, contents, settings } = reading;
  const blocks = withOverrides(reading, overrides);
  if (blocks.plugin)
    throw new FieldError(
      [...path, "plugin"],
      "Towline runs no plugins. Render the app in CI, and deploy the result.",
    );
  const [named, other] = types.filter((type) => blocks[type]);
  if (other) throw new FieldError(path, `has both ${named} and ${other}. Keep one.`);
  if (!location && named && named !== "helm")
    throw new FieldError([...path, named], "does not go with a chart. Remove it.");
  const type = named ?? (location ? detect(contents) : "helm");
  if (settings.text(`${type}.enable`) === "false")
    throw new FieldError(
      path,
      `argocd-cm turns ${type} off. Remove ${type}.enable there, or give directory options.`,
    );
  const { source, kind, options, overlay } = await translators[type](mapAt(blocks, [type]) ?? {}, reading);
  // Should the source come back before the next discovery, a wrong guess fails the deploy.
  const assumeAbsent = location && !contents ? [...(named ? [] : signs), ...overrides] : undefined;
  return withoutUnset({ source, [kind]: { ...options, ...withoutUnset({ assumeAbsent }) }, overlay });
}

function detect(contents: Contents | undefined): SourceType {
  if (kustomizationNames.some((name) => contents?.names.has(name))) return "kustomize";
  return contents?.names.has("Chart.yaml") ? "helm" : "directory";
}

/** The source's blocks of options, with each `.argocd-source` file as a merge patch. Those cannot move the source. */
function withOverrides({ source, path, directory, contents }: Reading, names: readonly string[]): JsonMap {
  const field = [...path, "path"];
  let blocks: JsonMap = {};
  for (const type of [...types, "plugin" as const]) if (source[type]) blocks[type] = source[type];
  for (const name of names) {
    const [content, file] = [contents?.overrides.get(name), `${directory}/${name}`];
    const patch = content && asField(field, () => readYaml(content, file))[0]?.value;
    if (isUnset(patch)) continue;
    if (!isMap(patch)) throw new FieldError(field, `${file} must hold a map.`);
    blocks = withoutNulls(mergePatch(blocks, patch));
  }
  return blocks;
}

/** A null removes its key, even among a chart's values, where one that stayed would remove the default too. */
function mergePatch(original: JsonMap, patch: JsonMap): JsonMap {
  const merged = new Map(Object.entries(original));
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) merged.delete(key);
    else merged.set(key, isMap(value) ? mergePatch(mapAt(original, [key]) ?? {}, value) : value);
  }
  return Object.fromEntries(merged);
}
