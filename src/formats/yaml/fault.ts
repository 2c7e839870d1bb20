export const maxDepth = 200;

/** Why a document cannot be read. The reason never quotes the document, which may hold a secret. */
export class YamlFault extends Error {
  override name = "YamlFault";

  constructor(
    reason: string,
    /** Within the document's text. */
    readonly offset: number,
  ) {
    super(reason);
  }
}

export function nestedTooDeep(offset: number): YamlFault {
  return new YamlFault(`values are nested more than ${maxDepth} levels deep.`, offset);
}
