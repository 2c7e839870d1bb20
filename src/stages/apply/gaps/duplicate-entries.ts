import { isDeepStrictEqual } from "node:util";
import { isMap, type JsonMap, mapAt, stringAt } from "../../../model/json.ts";
import { isBuiltIn } from "../object-kinds.ts";
import { refusal } from "../refusals.ts";
import type { Draft } from "./draft.ts";
import type { Gap } from "./gap.ts";
import { type Place, sitesOf } from "./sites.ts";

interface KeyedList {
  place: Place;
  field: string;
  key(item: JsonMap): string;
  /** Changes `later` so that `earlier` can go, or says what stands in the way. `upTo` runs from after the one to the other. */
  absorb(earlier: JsonMap, later: JsonMap, upTo: JsonMap[]): string | undefined;
}

const byName = (item: JsonMap): string => String(item.name ?? "");

/** Those in which the API server tolerates two entries with one key. */
const keyedLists: readonly KeyedList[] = [
  { place: "CONTAINER", field: "env", key: byName, absorb: overrideVariable },
  {
    place: "CONTAINER",
    field: "ports",
    key: ({ containerPort, protocol }) => `${containerPort}/${protocol ?? "TCP"}`,
    absorb: unite,
  },
  { place: "POD", field: "hostAliases", key: ({ ip }) => String(ip), absorb: uniteHostnames },
  { place: "POD", field: "imagePullSecrets", key: byName, absorb: unite },
  { place: "ServiceAccount", field: "secrets", key: byName, absorb: unite },
];

/** Server-side apply takes one entry for each key, so those that share one become one with the same effect. */
export const duplicateEntries: Gap = {
  adapt(draft) {
    const metadata = mapAt(draft.body, ["metadata"]);
    if (metadata && Array.isArray(metadata.finalizers))
      metadata.finalizers = [...new Set(metadata.finalizers)];
    if (!isBuiltIn(draft.object.identity)) return;
    for (const list of keyedLists) {
      for (const { map } of sitesOf(draft.body, list.place)) {
        const items = map[list.field];
        if (Array.isArray(items) && items.every(isMap))
          map[list.field] = withoutDuplicates(draft, list, items);
      }
    }
  },
};

function withoutDuplicates(draft: Draft, { field, key, absorb }: KeyedList, items: JsonMap[]): JsonMap[] {
  const keys = items.map(key);
  return items.filter((item, index) => {
    const next = keys.indexOf(key(item), index + 1);
    const later = items[next];
    if (!later) return true;
    const problem = `${field} has ${key(item) || "an entry without a name"} twice`;
    const obstacle = absorb(item, later, items.slice(index + 1, next + 1));
    if (obstacle)
      throw refusal(draft.object, `${problem}, which server-side apply does not allow. ${obstacle}`);
    draft.warn(`${problem}. It is sent once${field === "env" ? ", with the last value" : ""}.`);
    return false;
  });
}

/** The last value wins, but a `$(NAME)` up to there means the earlier one. */
function overrideVariable(earlier: JsonMap, _later: JsonMap, upTo: JsonMap[]): string | undefined {
  const [reference, value] = [`$(${earlier.name})`, stringAt(earlier, ["value"]) ?? ""];
  for (const variable of upTo) {
    // `$$` escapes a reference.
    const parts = stringAt(variable, ["value"])?.split(/(\$\$|\$\([^)]*\))/) ?? [];
    if (!parts.includes(reference)) continue;
    if (earlier.valueFrom || value.includes("$"))
      return `${variable.name} uses the first, so give that another name.`;
    variable.value = parts.map((part) => (part === reference ? value : part)).join("");
  }
  return undefined;
}

function unite(earlier: JsonMap, later: JsonMap): string | undefined {
  const differs = Object.keys(earlier).find(
    (key) => key in later && !isDeepStrictEqual(earlier[key], later[key]),
  );
  if (differs) return `They differ in ${differs}. Keep one, and have whatever refers to the other use that.`;
  Object.assign(later, earlier);
  return undefined;
}

function uniteHostnames(earlier: JsonMap, later: JsonMap): undefined {
  later.hostnames = [...new Set([earlier.hostnames ?? [], later.hostnames ?? []].flat())];
}
