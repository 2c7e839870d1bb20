import { Owner, type TemplateRecipe, type YttRecipe } from "../../model/spec/template.ts";
import { mergeValues } from "../../model/values.ts";
import type { Place } from "../place.ts";
import type { TemplateOptions, YttOptions } from "../schema/template.ts";
import { buildValues } from "./values.ts";

const defaultTimeoutMs = 30_000;

export function buildTemplate(
  options: TemplateOptions | undefined,
  override: TemplateOptions | undefined,
  place: Place,
): TemplateRecipe {
  const named = (options?.owner ?? override?.owner) && { ...options?.owner, ...override?.owner };
  const owner = Owner.safeParse(named).data;
  if (named && !owner) place.report("its owner needs an apiVersion, a kind and a name.");
  return {
    kind: "template",
    paths: override?.paths ?? options?.paths ?? ["."],
    ...buildValues(options, override, place),
    context: mergeValues(options?.context, override?.context),
    ...(owner && { owner }),
  };
}

export function buildYtt(
  options: YttOptions | undefined,
  override: YttOptions | undefined,
  place: Place,
): YttRecipe {
  const timeoutMs = override?.timeout ?? options?.timeout ?? defaultTimeoutMs;
  return { ...buildTemplate(options, override, place), kind: "ytt", timeoutMs };
}
