import { z } from "zod";
import { mergeValues, Values } from "../model/values.ts";
import type { Place } from "./place.ts";
import type { TemplateOptions, YttOptions } from "./schema/template.ts";
import { buildValues, valueFields } from "./values.ts";

export const Owner = z.object({ apiVersion: z.string(), kind: z.string(), name: z.string() });
export type Owner = z.infer<typeof Owner>;

export const TemplateRecipe = z.object({
  kind: z.literal("template"),
  paths: z.array(z.string()),
  ...valueFields,
  context: Values,
  owner: Owner.optional(),
});
export type TemplateRecipe = z.infer<typeof TemplateRecipe>;

export const YttRecipe = TemplateRecipe.extend({ kind: z.literal("ytt"), timeoutMs: z.number() });
export type YttRecipe = z.infer<typeof YttRecipe>;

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
