import { valuesFromOf } from "../../../config/local-reads.ts";
import { allEncryptedParts } from "../../../formats/sops/embedded.ts";
import { standInForText, withoutCiphertext, withStandIns } from "../../../formats/stand-ins.ts";
import { type JsonMap, mapAt, stringAt } from "../../../model/json.ts";
import type { BlobId } from "../../../model/object.ts";
import { isHelm } from "../../../model/spec/helm.ts";
import type { Owner } from "../../../model/spec/template.ts";
import type { Blobs } from "../../../store/blobs.ts";
import { getFiles, putFiles } from "../../../store/packs.ts";
import type { Fetched, FetchedInstall } from "../../outputs.ts";
import type { StageContext } from "../../stage.ts";
import { readOwner } from "../owner.ts";
import { ValuesReader } from "../values-from.ts";
import { VariablesReader } from "../variables.ts";

/**
 * Gives the installs stand-ins for all that a deploy would read from the cluster, the worker or SOPS. No mask could find
 * a value that a template has encoded, so no template gets one. Gives whether anything stands in.
 */
export async function addStandIns(
  sides: readonly Fetched[],
  blobs: Blobs,
  context: StageContext,
): Promise<boolean> {
  const namespace = sides[0]?.namespace ?? "";
  const readers = {
    values: new ValuesReader(context, namespace),
    variables: new VariablesReader(context, namespace),
  };
  let hasAny = false;
  for (const install of sides.flatMap(({ installs }) => installs)) {
    const found = [
      await addValues(install, readers.values, context),
      await addVariables(install, readers.variables, context),
      await replaceEncrypted(install, blobs, context),
      await blindChart(install, blobs, context),
    ];
    hasAny ||= found.includes(true);
  }
  return hasAny;
}

async function addValues(
  install: FetchedInstall,
  reader: ValuesReader,
  context: StageContext,
): Promise<boolean> {
  const { recipe } = install;
  const entries = valuesFromOf(recipe);
  if (entries.length > 0 && "values" in recipe)
    install.valuesRead = withStandIns(await reader.read(entries, recipe.values));
  if ("owner" in recipe && recipe.owner)
    install.owner = ownerStandIn(recipe.owner, await readOwner(recipe.owner, install.namespace, context));
  return install.valuesRead !== undefined || install.owner !== undefined;
}

function ownerStandIn({ apiVersion, kind, name }: Owner, live: JsonMap): JsonMap {
  const owner = withStandIns(live);
  const namespace = stringAt(live, ["metadata", "namespace"]);
  const metadata = { ...mapAt(owner, ["metadata"]), name, ...(namespace && { namespace }) };
  return { ...owner, apiVersion, kind, metadata };
}

async function addVariables(
  install: FetchedInstall,
  reader: VariablesReader,
  { spec }: StageContext,
): Promise<boolean> {
  const wanted = spec.installs.find(({ name }) => name === install.name)?.substitute;
  const read = wanted && (await reader.read(wanted));
  if (!read) return false;
  const isWritten = (name: string): boolean => Object.hasOwn(wanted.values, name);
  const variables = read.variables.map(({ name, value }) => ({
    ...{ name, isSecret: false },
    value: isWritten(name) ? value : standInForText(value),
  }));
  install.substitution = { ...read, variables };
  return variables.some(({ name }) => !isWritten(name));
}

async function replaceEncrypted(
  install: FetchedInstall,
  blobs: Blobs,
  { spec }: StageContext,
): Promise<boolean> {
  if (spec.decrypt === undefined) return false;
  const holders: { files: BlobId }[] = [install, ...(install.postRender ? [install.postRender] : [])];
  let hasAny = false;
  for (const holder of holders) {
    const files = await getFiles(blobs, holder.files);
    const replaced = [...files].flatMap(([file, content]) => {
      const parts = allEncryptedParts(content, file);
      return parts ? [[file, withoutCiphertext(parts)] as const] : [];
    });
    if (replaced.length === 0) continue;
    holder.files = await putFiles(blobs, new Map([...files, ...replaced]));
    hasAny = true;
  }
  return hasAny;
}

/** Its `lookup` finds nothing. With no `firstDeploy`, it also gets none of the passwords that its lane has kept. */
async function blindChart(install: FetchedInstall, blobs: Blobs, { deploy }: StageContext): Promise<boolean> {
  const { recipe } = install;
  if (!isHelm(recipe)) return false;
  install.recipe = { ...recipe, lookup: false };
  install.installed = !recipe.templateOnly && deploy.applied !== undefined;
  if (!recipe.lookup) return false;
  return [...(await getFiles(blobs, install.files)).values()].some((content) => content.includes("lookup"));
}
