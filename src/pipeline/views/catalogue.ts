import { withoutUserInfo } from "../../formats/git-url.ts";
import type { CatalogueApp, CatalogueView } from "../../model/catalogue.ts";
import { isMap, type Json } from "../../model/json.ts";
import { SecretMask } from "../../model/secret-mask.ts";
import { isTarget } from "../../model/spec/spec.ts";
import type { Contents } from "../catalogue/merge.ts";

/** The catalogue as users see it. With `secrets`, apps have their definitions, masked of these and of their own. */
export function toCatalogueView({ entries, problems }: Contents, secrets?: readonly string[]): CatalogueView {
  const apps = [...entries].map(([name, { listings }]): CatalogueApp => {
    const [first] = listings;
    const specs = listings.flatMap((listing) => listing.specs);
    const mask = secrets && new SecretMask([...secrets, ...specs.flatMap((spec) => spec.secrets ?? [])]);
    const limits = [...new Set(specs.flatMap((spec) => spec.limits ?? []).map((one) => one.name))];
    return {
      name,
      targets: specs.filter(isTarget).map(({ target }) => target),
      origin: first.origin,
      standing: listings.find(({ standing }) => standing !== "current")?.standing ?? "current",
      message:
        listings.flatMap(({ message, removal }) => [removal ?? [], message ?? []].flat()).join(" ") ||
        undefined,
      ...(limits.length > 0 && { limits }),
      ...(mask && { definition: masked(first.definition, mask) }),
    };
  });
  return { apps: apps.sort((a, b) => a.name.localeCompare(b.name)), problems };
}

function masked(value: Json, mask: SecretMask): Json {
  if (Array.isArray(value)) return value.map((item) => masked(item, mask));
  if (isMap(value))
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [mask.hide(key), masked(item, mask)]),
    );
  const text = String(value);
  const hidden = mask.hide(/^(?:https?):\/\//.test(text) ? withoutUserInfo(text) : text);
  return hidden === text ? value : hidden;
}
