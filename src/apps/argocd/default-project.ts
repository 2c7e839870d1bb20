import type { Nest, Resource } from "../nested/nesting.ts";
import { isDefaultProject } from "./resource.ts";

/**
 * An app may render a `default` that forbids it to render projects. Argo CD applies that once, and then holds the app
 * to it. Were it forgotten here, `default` would be open again, and so come and go in turns.
 */
export class DefaultProject {
  #last: Resource[] = [];

  /** What a round's apps render, with an earlier round's `default` if that has gone only by being refused. */
  addTo(nest: Nest): Resource[] {
    const found = nest.resources.filter(({ body }) => isDefaultProject(body));
    const refused = this.#last.filter(({ within, file, line }) =>
      nest.renderingOf(within.at(-1) ?? "")?.refused.some((one) => one.file === file && one.line === line),
    );
    this.#last = found.length > 0 ? found : refused;
    return found.length > 0 ? nest.resources : [...nest.resources, ...refused];
  }
}
