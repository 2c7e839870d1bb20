import { cascades, prunesUnasked, syncsUnasked } from "./application/sync.ts";
import { FieldError } from "./field-error.ts";
import { annotationOf, type Definition, isSetId } from "./resource.ts";
import type { ExpandedSet } from "./sets/expand.ts";

/** What follows for an Application from those above it, and from its set. */
export class Family {
  constructor(
    private readonly definitions: ReadonlyMap<string, Definition>,
    private readonly sets: ReadonlyMap<string, ExpandedSet>,
    private readonly isConfined: (id: string) => boolean,
  ) {}

  /** Whether Argo CD would create it, and follow changes to it, with nobody's asking. */
  isCreatedUnasked(definition: Definition): boolean {
    const above = this.#above(definition);
    if ([definition, ...above].some(({ isPassedOver }) => isPassedOver)) return false;
    return above.every(({ id, body }) => this.sets.get(id)?.updatesExisting ?? syncsUnasked(body));
  }

  /** Whether Argo CD would delete its objects, whichever leaves git: the Application, or any above it. */
  losesObjects(definition: Definition): boolean {
    return [definition, ...this.#above(definition)].every(
      (one) => (isSetId(one.id) || cascades(one.body)) && this.#isDeletedUnasked(one),
    );
  }

  /** The Application above it that puts it, or one between them, in another cluster than Argo CD's own. */
  exporterOf(definition: Definition, isAbroad: (id: string) => boolean): string | undefined {
    return [definition, ...this.#above(definition)].find(
      ({ parents }) => parents.length > 0 && parents.every(isAbroad),
    )?.parents[0];
  }

  /** Whether Argo CD would delete it once it has left git, or its set. */
  #isDeletedUnasked({ body, parents }: Definition): boolean {
    if (
      /(?:Prune|Delete)=(?:false|confirm)/.test(annotationOf(body, "argocd.argoproj.io/sync-options") ?? "")
    )
      return false;
    return parents.every(
      (id) => this.sets.get(id)?.deletesVanished ?? prunesUnasked(this.definitions.get(id)?.body ?? {}),
    );
  }

  /** An Application that may not run might not have been allowed to create this one. */
  inheritedConfinement(definition: Definition): FieldError | undefined {
    const confined = this.#above(definition).find(({ id }) => this.isConfined(id));
    return (
      confined &&
      new FieldError(
        ["metadata", "name"],
        `comes out of ${confined.id}, which may not run. See to that first.`,
      )
    );
  }

  #above(definition: Definition): Definition[] {
    const found = new Set([definition]);
    for (const { parents } of found)
      for (const parent of parents.flatMap((id) => this.definitions.get(id) ?? [])) found.add(parent);
    return [...found].slice(1);
  }
}
