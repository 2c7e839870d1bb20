import { type JsonMap, mapAt } from "../../../model/json.ts";
import { isBuiltIn } from "../object-kinds.ts";
import { valueOn } from "../ownership/field-paths.ts";
import type { Gap } from "./gap.ts";
import { type Place, sitesOf } from "./sites.ts";

/** The fields of the live map that the rendered one rules out. */
type RulesOut = (rendered: JsonMap, live: JsonMap) => string[];

const oneOf =
  (...fields: string[]): RulesOut =>
  (rendered) =>
    fields.some((field) => field in rendered) ? fields : [];

const unlessRolling: RulesOut = ({ type }, live) =>
  type && type !== "RollingUpdate" && type !== live.type ? ["rollingUpdate"] : [];
const oneHandler = oneOf("exec", "httpGet", "tcpSocket", "grpc", "sleep");

const exclusions: readonly [Place, RulesOut][] = [
  ["Deployment spec.strategy", unlessRolling],
  ["DaemonSet spec.updateStrategy", unlessRolling],
  ["StatefulSet spec.updateStrategy", unlessRolling],
  ["PodDisruptionBudget spec", oneOf("minAvailable", "maxUnavailable")],
  // All but its name are sources, of which a volume has one.
  ["POD.volumes.*", (rendered, live) => (Object.keys(rendered).length > 1 ? Object.keys(live) : [])],
  ["CONTAINER.env.*", oneOf("value", "valueFrom")],
  ["CONTAINER.livenessProbe", oneHandler],
  ["CONTAINER.readinessProbe", oneHandler],
  ["CONTAINER.startupProbe", oneHandler],
  ["CONTAINER.lifecycle.postStart", oneHandler],
  ["CONTAINER.lifecycle.preStop", oneHandler],
];

/** A default is nobody's, and a hand edit someone else's. So either would stay, and clash with what takes its place. */
export const exclusiveFields: Gap = {
  kinds: isBuiltIn,
  adapt(draft) {
    for (const [place, rulesOut] of draft.live ? exclusions : []) {
      for (const { map, path } of sitesOf(draft.body, place)) {
        const live = mapAt(valueOn(draft.live, path), []) ?? {};
        const stale = rulesOut(map, live).filter((field) => field in live && !(field in map));
        for (const field of stale) draft.remove([...path, `f:${field}`]);
      }
    }
  },
};
