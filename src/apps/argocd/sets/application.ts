import { z } from "zod";
import { isMap, type Json, type JsonMap, type JsonPath, mapAt, valueAt } from "../../../model/json.ts";
import { atField, FieldError } from "../field-error.ts";
import { AnyMap, isUnset, readFields } from "../fields.ts";
import type { Expansion } from "./expansion.ts";
import type { Generator } from "./generators/generator.ts";
import { patchApplication } from "./patch.ts";
import type { Row } from "./rows.ts";
import type { ApplicationSet } from "./set.ts";
import { fillTemplate, Metadata } from "./template.ts";

const finalizer = "resources-finalizer.argocd.argoproj.io";
const patchPath = ["spec", "templatePatch"];

const Patched = z.strictObject({
  apiVersion: z.string().nullish(),
  kind: z.string().nullish(),
  metadata: Metadata.nullish(),
  spec: AnyMap,
});

/** Makes the Applications of one generator's rows. */
export class ApplicationMaker {
  readonly #template: JsonMap;

  constructor(
    private readonly set: ApplicationSet,
    private readonly generator: Pick<Generator, "path" | "template">,
    private readonly expansion: Expansion,
  ) {
    this.#template = fillTemplate(generator.template ?? {}, set.template);
  }

  /** Where a field of the template is written: in the generator's own, or else in the set's. */
  pathOf(field: JsonPath): JsonPath {
    const isOwn = !isUnset(valueAt(this.generator.template, field));
    return isOwn ? [...this.generator.path, "template", ...field] : ["spec", "template", ...field];
  }

  make(row: Row): JsonMap {
    const { renderer, budget } = this.expansion;
    const { templatePatch, namespace } = this.set;
    // Argo CD passes the template of an empty row on untouched, without the finalizer too.
    let application =
      row.size === 0 ? structuredClone(this.#template) : this.#withFinalizer(this.#render(row));
    if (templatePatch !== undefined) {
      const patch = renderer.text(templatePatch, row, patchPath);
      application = atField(patchPath, () => patchApplication(application, patch, budget));
      checkPatched(application);
    }
    const { namespace: _, ...metadata } = mapAt(application, ["metadata"]) ?? {};
    return {
      apiVersion: "argoproj.io/v1alpha1",
      kind: "Application",
      metadata: namespace === undefined ? metadata : { ...metadata, namespace },
      spec: normalizeSpec(mapAt(application, ["spec"]) ?? {}),
    };
  }

  #render(row: Row): JsonMap {
    try {
      return this.expansion.renderer.map(this.#template, row, []);
    } catch (error) {
      if (!(error instanceof FieldError)) throw error;
      throw new FieldError(this.pathOf(error.path), error.problem, { cause: error.cause });
    }
  }

  #withFinalizer(application: JsonMap): JsonMap {
    const metadata = mapAt(application, ["metadata"]) ?? {};
    if (this.set.preservesResources || !isUnset(metadata.finalizers)) return application;
    return { ...application, metadata: { ...metadata, finalizers: [finalizer] } };
  }
}

function checkPatched(application: JsonMap): void {
  try {
    readFields(Patched, application, []);
  } catch (error) {
    if (!(error instanceof FieldError)) throw error;
    throw new FieldError(patchPath, `in the rendered patch, ${error.path.join(".")} ${error.problem}`);
  }
}

/** Argo CD drops the options of a single source if none is set, so that they do not decide its type. */
function normalizeSpec(spec: JsonMap): JsonMap {
  const { source, sources } = spec;
  return isMap(source) && isUnset(sources) ? { ...spec, source: withoutBlankOptions(source) } : spec;
}

export function withoutBlankOptions(source: JsonMap): JsonMap {
  const isBlank = (value: Json): boolean =>
    isMap(value) ? Object.values(value).every(isUnset) : isUnset(value);
  const setsNothing = (options: Json): boolean =>
    isMap(options) &&
    Object.entries(options).every(([key, value]) => (key === "jsonnet" ? isBlank(value) : isUnset(value)));
  const kept = Object.entries(source).filter(
    ([key, options]) => !["helm", "kustomize", "directory"].includes(key) || !setsNothing(options),
  );
  return Object.fromEntries(kept);
}
