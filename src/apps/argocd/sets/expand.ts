import { Budget } from "../../../formats/go-template/budget.ts";
import { type JsonMap, mapAt, stringifyJson } from "../../../model/json.ts";
import { atField, FieldError } from "../field-error.ts";
import { expandPreviewed, type Previewed } from "../previews/expand.ts";
import { readRequestGenerator } from "../previews/generator.ts";
import { nameOf } from "../resource.ts";
import { ApplicationMaker } from "./application.ts";
import { Expansion } from "./expansion.ts";
import { readGenerators } from "./generators/generators.ts";
import { checkRows, maxOutputMiB, spendOn } from "./limits.ts";
import { Renderer } from "./renderer.ts";
import { isObjectName } from "./selector.ts";
import { readApplicationSet, type SetWarning } from "./set.ts";
import type { SetWorld } from "./world.ts";

export interface ExpandedSet {
  /** Whole objects, in the set's namespace. The fields of their `spec` have not been checked. */
  applications: JsonMap[];
  /** For a set of pull requests. Its one Application is named after the set, and stands for all their previews. */
  previewed?: Previewed;
  /** Whether an Application that exists already follows changes to its row and the template. */
  updatesExisting: boolean;
  /** Whether an Application goes when its row does. Its objects go with it only if it has the finalizer. */
  deletesVanished: boolean;
  warnings: SetWarning[];
}

/** The Applications that Argo CD's controller makes of an ApplicationSet: all of them, or a `FieldError`. */
export async function expandApplicationSet(object: JsonMap, world: SetWorld): Promise<ExpandedSet> {
  const budget = new Budget();
  atField(["spec"], () => spendOn(object.spec ?? null, budget));
  const set = readApplicationSet(object);
  const { updatesExisting, deletesVanished, warnings } = set;
  const expansion = new Expansion(world, new Renderer(set.isGo, set.missingKey, budget), budget);
  const ofRequests = readRequestGenerator(set.generators);
  if (ofRequests) {
    const previewed = atField(ofRequests.path, () => expandPreviewed(set, ofRequests, expansion));
    const metadata = { ...mapAt(previewed.application, ["metadata"]), name: nameOf(object) };
    const applications = [{ ...previewed.application, metadata }];
    return { applications, previewed, updatesExisting, deletesVanished, warnings };
  }
  const generators = set.generators.flatMap((entry, index) =>
    readGenerators(entry, ["spec", "generators", index]),
  );
  const applications = new Map<string, JsonMap>();
  let outputSize = 0;
  for (const generator of generators) {
    const rows = await generator.rows(expansion);
    if (rows.length === 0) continue;
    atField(generator.path, () => checkRows(applications.size + rows.length));
    const maker = new ApplicationMaker(set, generator, expansion);
    for (const row of rows) {
      await expansion.giveWay();
      const application = maker.make(row);
      // Aliases in a patch repeat text at no cost, so the text is counted before it is written out.
      atField(generator.path, () => spendOn(application, budget));
      outputSize += stringifyJson(application).length;
      if (outputSize > maxOutputMiB * 2 ** 20) {
        throw new FieldError(generator.path, `the Applications are past the limit of ${maxOutputMiB} MiB.`);
      }
      const name = nameOf(application);
      const problem = nameProblem(name, applications);
      if (problem) throw new FieldError(maker.pathOf(["metadata", "name"]), problem);
      applications.set(name, application);
    }
  }
  return { applications: [...applications.values()], updatesExisting, deletesVanished, warnings };
}

function nameProblem(name: string, taken: ReadonlyMap<string, JsonMap>): string | undefined {
  if (name === "") return "a row gives an Application with no name.";
  const quoted = JSON.stringify(name.slice(0, 300));
  if (taken.has(name)) return `two rows give an Application named ${quoted}.`;
  return isObjectName(name)
    ? undefined
    : `a row gives the name ${quoted}, which no Kubernetes object can have.`;
}
