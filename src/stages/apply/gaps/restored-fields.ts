import { mapAt, stringAt } from "../../../model/json.ts";
import { isBuiltIn, isService } from "../object-kinds.ts";
import { valueOn } from "../ownership/field-paths.ts";
import type { Gap } from "./gap.ts";
import { sitesOf } from "./sites.ts";

// Fields that the API server puts back when an update leaves them out. One that is sent to prevent that is sent for as
// long as it is Towline's, since letting go of it would take another write.

/** `serviceAccountName` and the deprecated `serviceAccount` are each filled in from the other. */
export const serviceAccountTwin: Gap = {
  kinds: isBuiltIn,
  adapt(draft) {
    for (const { map, path } of draft.live ? sitesOf(draft.body, "POD") : []) {
      const owns = (field: string): boolean => draft.owns([...path, `f:${field}`]);
      const wanted = map.serviceAccountName || map.serviceAccount || "";
      const live = valueOn(draft.live, [...path, "f:serviceAccountName"]) ?? "";
      // Admission gives a Pod that account.
      if (draft.object.identity.kind === "Pod" && !wanted && live === "default") continue;
      const twins = ["serviceAccountName", "serviceAccount"];
      const differs = live !== wanted && twins.some((field) => field in map || owns(field));
      for (const field of twins) {
        const wouldWin = differs && (field === "serviceAccountName" || !wanted);
        if (wouldWin || owns(field)) map[field] ||= wanted;
      }
    }
  },
};

export const ipFamilyPolicy: Gap = {
  kinds: isService,
  adapt(draft) {
    const spec = mapAt(draft.body, ["spec"]);
    if (!spec || spec.type === "ExternalName" || !draft.owns(["f:spec", "f:ipFamilyPolicy"])) return;
    // What a new Service would get.
    spec.ipFamilyPolicy ??= spec.clusterIP === "None" && !spec.selector ? "RequireDualStack" : "SingleStack";
  },
};

/** A Service that is headless stays so. */
export const headlessService: Gap = {
  kinds: isService,
  adapt(draft) {
    const spec = mapAt(draft.body, ["spec"]) ?? {};
    if (stringAt(draft.live, ["spec", "clusterIP"]) !== "None" || spec.type === "ExternalName") return;
    const isRendered = spec.clusterIP || stringAt(spec, ["clusterIPs", 0]);
    const wasRendered = draft.owns(["f:spec", "f:clusterIP"]) || draft.owns(["f:spec", "f:clusterIPs"]);
    if (wasRendered && !isRendered) draft.stuck.push("spec.clusterIP");
  },
};
