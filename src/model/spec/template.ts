import { z } from "zod";
import { Values } from "../values.ts";
import { valueFields } from "./values-from.ts";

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
