import { isDeepStrictEqual } from "node:util";
import { fillText, mapTexts, type PreviewTag, tagMarks } from "../../../formats/preview-tags.ts";
import { type JsonMap, mapAt } from "../../../model/json.ts";
import { FieldError } from "../field-error.ts";
import { nameOf } from "../resource.ts";
import { ApplicationMaker } from "../sets/application.ts";
import type { Expansion } from "../sets/expansion.ts";
import { addValues } from "../sets/generators/values.ts";
import type { Row } from "../sets/rows.ts";
import type { ApplicationSet } from "../sets/set.ts";
import { checkTemplate } from "../sets/template.ts";
import type { RequestGenerator } from "./generator.ts";

/** What a set makes of any pull request. */
export interface Previewed {
  generator: RequestGenerator;
  /** It has tags' marks where its template reads the request. */
  application: JsonMap;
}

/** The tag that has the value of each parameter. */
const parameters: Record<string, PreviewTag> = {
  number: "number",
  branch: "branch",
  branch_slug: "slug",
  head_sha: "revision",
  head_short_sha: "revision8",
  head_short_sha_7: "revision7",
};
const otherParameters = ["title", "author", "target_branch", "target_branch_slug"];

const sample = { number: 4711, branch: "sample", revision: "0123456789abcdef0123456789abcdef01234567" };

/** A preview only fills tags in. So a second row shows whether that is all that the template does with a request. */
export function expandPreviewed(
  set: ApplicationSet,
  generator: RequestGenerator,
  expansion: Expansion,
): Previewed {
  const { path, template, values } = generator;
  if (set.preservesResources || !set.updatesExisting || !set.deletesVanished)
    throw new FieldError(
      ["spec", "syncPolicy"],
      "cannot keep a preview from following its request. Remove it.",
    );
  if (template) checkTemplate(template, [...path, "template"]);
  const maker = new ApplicationMaker(set, { path, template }, expansion);
  const make = (fill: (text: string) => string, other: string): JsonMap => {
    const row: Row = new Map();
    for (const [name, tag] of Object.entries(parameters)) row.set(name, fill(tagMarks[tag]));
    for (const name of otherParameters) row.set(name, other);
    if (set.isGo) row.set("labels", other ? [other] : []);
    return maker.make(addValues(row, values, path, expansion.renderer));
  };
  const fill = (text: string): string => fillText(text, sample);
  const [application, filled] = [make((text) => text, ""), make(fill, "other")];
  const gist = (one: JsonMap): JsonMap => ({ name: nameOf(one), spec: mapAt(one, ["spec"]) ?? {} });
  if (isDeepStrictEqual(mapTexts(gist(application), fill), gist(filled))) return { generator, application };
  throw new FieldError(
    ["spec", "template"],
    `can only insert these as they are, into its name and spec: ${Object.keys(parameters).join(", ")}.`,
  );
}
