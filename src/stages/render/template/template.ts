import { setImmediate as nextTurn } from "node:timers/promises";
import { z } from "zod";
import type { SourceDocument } from "../../../formats/manifests/manifest.ts";
import { spellTag, splitTags } from "../../../formats/template/tags.ts";
import { TemplateEvaluator, type TemplateScope } from "../../../formats/template/template.ts";
import { ValueBudget } from "../../../formats/yaml/budget.ts";
import { PermanentError } from "../../../model/errors.ts";
import type { FileSet } from "../../../model/file-set.ts";
import type { Json } from "../../../model/json.ts";
import { describeOrigin } from "../../../model/object.ts";
import { scalarsIn } from "../../../model/values.ts";
import { getFiles } from "../../../store/packs.ts";
import { manifests } from "../manifests/manifests.ts";
import type { Renderer, RenderRequest } from "../renderer.ts";
import { addedMetadataOf, withMetadata } from "./metadata.ts";
import { scopeOf } from "./scope.ts";

/** Part of the caches' keys. Raise it when the same text comes to hold other tags, or to give other results. */
const syntaxVersion = 1;
const tagsTtlMs = 7 * 86_400_000;

export const template: Renderer<"template"> = async (request) => {
  const { install, recipe, services, context } = request;
  const [scope, metadata] = [scopeOf(request), addedMetadataOf(request)];
  let parsed: SourceDocument[] | undefined;
  const { value: paths } = await services.cache.remember(
    {
      kind: "template-tags",
      key: [syntaxVersion, install.files, install.path, recipe.paths],
      schema: z.array(z.string()),
      ttlMs: tagsTtlMs,
    },
    async () => {
      parsed = await parseTemplates(request, await getFiles(services.blobs, install.files));
      return tagsIn(parsed);
    },
  );

  async function* evaluated(files: FileSet): AsyncGenerator<SourceDocument> {
    const evaluator = new TemplateEvaluator(scope);
    for (const { value, origin } of parsed ?? (await parseTemplates(request, files))) {
      yield { value: evaluator.evaluate(value, describeOrigin(origin)), origin };
      await nextTurn(undefined, { signal: context.signal });
    }
  }
  return {
    key: [syntaxVersion, whatIsRead(paths, scope), metadata],
    documents: (files) => withMetadata(evaluated(files), metadata),
  };
};

async function parseTemplates(request: RenderRequest<"template">, files: FileSet): Promise<SourceDocument[]> {
  const plain = await manifests({ ...request, recipe: { kind: "manifests", paths: request.recipe.paths } });
  const documents: SourceDocument[] = [];
  const budget = new ValueBudget();
  for await (const document of plain.documents(files)) {
    budget.spend(document.value, document.origin.file);
    documents.push(document);
    await nextTurn(undefined, { signal: request.context.signal });
  }
  return documents;
}

function tagsIn(documents: readonly SourceDocument[]): string[] {
  const paths = new Set<string>();
  for (const text of scalarsIn(documents.map(({ value }) => value))) {
    if (typeof text !== "string") continue;
    for (const piece of splitTags(text)) if (typeof piece !== "string") paths.add(piece.path);
  }
  return [...paths];
}

/** The tags' results, so that a new revision or a change to the owner renders again only if a tag shows it. */
function whatIsRead(paths: readonly string[], scope: TemplateScope): Json {
  const evaluator = new TemplateEvaluator(scope);
  try {
    return paths.map((path) => evaluator.evaluate(spellTag(path), ""));
  } catch (error) {
    if (!(error instanceof PermanentError)) throw error;
    // The render meets the same fault, and can tell where.
    return scope.all;
  }
}
