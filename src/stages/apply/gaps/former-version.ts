import { isLostInConversion } from "../../../kube/errors.ts";
import type { JsonMap } from "../../../model/json.ts";
import { fieldsOf } from "../ownership/managed-fields.ts";
import type { Gap } from "./gap.ts";

/**
 * The API server reads the object in each version that a manager has written it in, and fails on a field that one of them
 * lacks. That happens only where a CRD has no conversion, so a field's path is the same in all versions.
 */
export const formerVersion: Gap = {
  amend(draft, refusal) {
    const { entries, object } = draft;
    if (!isLostInConversion(refusal)) return false;
    if (entries.every(({ apiVersion }) => apiVersion === object.apiVersion)) return false;
    // One manager's updates have an entry for each version.
    const writer = ({ manager, operation, subresource }: JsonMap): string =>
      `${manager} ${operation} ${subresource}`;
    draft.handover = [...new Set(entries.map(writer))].map((name) => {
      const same = entries.filter((entry) => writer(entry) === name);
      return { ...same[0], apiVersion: object.apiVersion, fieldsV1: fieldsOf(same) };
    });
    return true;
  },
};
