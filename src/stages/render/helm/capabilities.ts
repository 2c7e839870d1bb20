import type { FileSet } from "../../../model/file-set.ts";
import type { ServedKind } from "../../../model/object.ts";

/** What a chart's text shows that it may ask about its cluster. */
export interface ClusterReads {
  version: boolean;
  apis: boolean;
  lookup: boolean;
  revision: boolean;
  /** The names of those kinds that could change its render. Any other may come and go unnoticed. */
  among(kinds: readonly ServedKind[]): string[];
}

/** As in `toYaml .Release`. To hand it on, as charts often do, is not to read it. */
const wholeRelease = /(?:\bto[A-Z]\w+|:=)\s+\$?\.Release\s*[-|)}]|\.Release\s*\|/;

export function isCrdFile(path: string): boolean {
  return /^(?:charts\/[^/]+\/)*crds\//.test(path);
}

export function readCapabilities(chart: FileSet, values: readonly Buffer[]): ClusterReads {
  const files = [...chart].filter(([path]) => !isCrdFile(path) && !/(?:^|\/)README\.md$/.test(path));
  const texts = [...values, ...files.map(([, content]) => content)];
  const mentions = (word: string): boolean => texts.some((text) => text.includes(word));
  const matches = (word: string, pattern: RegExp): boolean =>
    texts.some((text) => text.includes(word) && pattern.test(text.toString()));
  const whole = matches("Capabilities", /\.Capabilities(?![.\w])/);
  const listsAll = matches("APIVersions", /APIVersions(?!\.Has\b)/);
  return {
    version: whole || mentions("ubeVersion"),
    apis: whole || mentions("APIVersions"),
    lookup: mentions("lookup"),
    revision: matches("Revision", /[."`]Revision\b/) || matches(".Release", wholeRelease),
    among(kinds): string[] {
      const groups = new Set(
        [...new Set(kinds.map(({ group }) => group))].filter((g) => listsAll || mentions(g)),
      );
      return apiNames(kinds.filter(({ group }) => groups.has(group))).sort();
    },
  };
}

export function apiVersionOf({ group, version }: ServedKind): string {
  return group ? `${group}/${version}` : version;
}

/** As `.Capabilities.APIVersions` lists them. */
export function apiNames(kinds: readonly ServedKind[]): string[] {
  return [...new Set(kinds.flatMap((kind) => [apiVersionOf(kind), `${apiVersionOf(kind)}/${kind.kind}`]))];
}
