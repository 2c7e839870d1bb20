import type { Json, JsonMap, JsonPath } from "../../../../model/json.ts";
import { FieldError, located } from "../../field-error.ts";
import { AnyMap, readFields } from "../../fields.ts";
import { checkRows } from "../limits.ts";
import { flatten } from "../rows.ts";
import { checkSelector, matchesSelector, Selector } from "../selector.ts";
import { checkTemplate } from "../template.ts";
import { readClusters } from "./clusters.ts";
import type { Generator, ReadKind, Rows } from "./generator.ts";
import { readGit } from "./git.ts";
import { readList } from "./list.ts";
import { readMatrix } from "./matrix.ts";
import { readMerge } from "./merge.ts";

const kinds = new Map<string, ReadKind>([
  ["list", readList],
  ["clusters", readClusters],
  ["git", readGit],
  ["matrix", readMatrix],
  ["merge", readMerge],
]);

const needingService = ["scmProvider", "plugin", "clusterDecisionResource"];

/** As in Argo CD: a matrix or a merge may be inside another, but no deeper. */
const maxLevel = 2;

/** The generators of one entry of a `generators` list. At the top level, an entry may have several. */
export function readGenerators(entry: JsonMap, path: JsonPath, level = 0): Generator[] {
  const { selector: written, ...named } = entry;
  const selectorPath = [...path, "selector"];
  const selector = readFields(Selector, written, selectorPath);
  const generators = Object.entries(named)
    .filter(([, fields]) => fields !== null)
    .map(([kind, fields]) => readGenerator(kind, fields, [...path, kind], level));
  if (generators.length === 0) {
    throw new FieldError(path, 'names no generator. One without fields is written as in "clusters: {}".');
  }
  return generators.map((generator) => ({ ...generator, rows: selected(generator, selector, selectorPath) }));
}

function readGenerator(kind: string, written: Json, path: JsonPath, level: number): Generator {
  if (kind === "pullRequest")
    throw new FieldError(
      path,
      "must be its set's only generator, with no selector. Give it a set of its own.",
    );
  const read = kinds.get(kind);
  if (!read) {
    const problem = needingService.includes(kind)
      ? "asks an outside service, and is not supported"
      : "is unknown";
    throw new FieldError(
      path,
      `the generator "${kind}" ${problem}. Use one of: ${[...kinds.keys()].join(", ")}.`,
    );
  }
  const readChild = (entry: JsonMap, childPath: JsonPath): Rows => {
    if (level === maxLevel) throw new FieldError(path, "matrix and merge generators nest only two deep.");
    const [child, other] = readGenerators(entry, childPath, level + 1);
    if (!child || other) throw new FieldError(childPath, "must name one generator.");
    return child.rows;
  };
  // Argo CD accepts a template on a generator inside another, and never reads it.
  const { template: ownTemplate, ...fields } = readFields(AnyMap, written, path);
  const template = readFields(AnyMap.nullish(), ownTemplate, [...path, "template"]) ?? undefined;
  if (template) checkTemplate(template, [...path, "template"]);
  return { path, template, rows: read(fields, path, readChild) };
}

function selected(generator: Generator, selector: Selector, selectorPath: JsonPath): Rows {
  return async (expansion) => {
    const { budget } = expansion;
    checkSelector(selector, "rows", selectorPath);
    try {
      await expansion.giveWay();
      budget.spend(50);
      const rows = await generator.rows(expansion);
      checkRows(rows.length);
      return selector.length === 0
        ? rows
        : rows.filter((row) => matchesSelector(selector, flatten(row, budget), budget));
    } catch (error) {
      throw located(generator.path, error);
    }
  };
}
