import type { TemplateScope } from "../../../formats/template/template.ts";
import type { Source } from "../../../model/spec/spec.ts";
import { mergeValues } from "../../../model/values.ts";
import type { RenderRequest } from "../renderer.ts";

export type TemplateRequest = RenderRequest<"template"> | RenderRequest<"ytt">;

/** All that an install's templates may read. */
export function scopeOf({
  install,
  recipe,
  appNamespace,
  context: { spec },
}: TemplateRequest): TemplateScope {
  const source = spec.installs.find(({ name }) => name === install.name)?.source ?? spec.source;
  return {
    written: { ...recipe.context, values: recipe.values },
    all: {
      ...recipe.context,
      values: mergeValues(install.valuesRead, recipe.values),
      app: { name: spec.app, namespace: appNamespace },
      target: { name: spec.target },
      cluster: { name: spec.cluster },
      source: { url: source ? urlOf(source) : "", revision: install.revision },
      ...(install.owner && { owner: install.owner }),
    },
  };
}

function urlOf(source: Source): string {
  if (source.kind === "inline") return "";
  // A token may be written into the address.
  return source.kind === "dir" ? source.dir : source.url.replace(/^(https?:\/\/)[^/]*@/i, "$1");
}
