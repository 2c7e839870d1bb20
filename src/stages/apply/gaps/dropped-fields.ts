import { isShared } from "../object-kinds.ts";
import { fieldsAt, pathsIn, valueOn } from "../ownership/field-paths.ts";
import { appliedBy, fieldsOf } from "../ownership/managed-fields.ts";
import type { Gap } from "./gap.ts";

/**
 * Server-side apply keeps a field that has left the source if someone else has set it too, as by a hand edit.
 * A Namespace or CRD is left at that, since the other may be an app that shares it.
 */
export const droppedFields: Gap = {
  kinds: (kind) => !isShared(kind),
  async adapt(draft) {
    const { body, live, manager } = draft;
    const unrendered = pathsIn(draft.theirs).filter((path) => valueOn(body, path) === undefined);
    if (!live || unrendered.length === 0) return;
    const [applied, released] = [fieldsOf(appliedBy(live, manager)), await draft.released()];
    for (const path of unrendered) {
      const wasRendered = fieldsAt(applied, path) !== undefined || valueOn(released, path) !== undefined;
      // Removing a list's item has removed its fields too.
      if (wasRendered && fieldsAt(draft.theirs, path)) draft.remove(path);
    }
  },
};
