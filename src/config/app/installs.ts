import { describeUnknown } from "../../formats/unknown-name.ts";
import type { InstallKind, InstallSpec, RecipeOf } from "../../model/spec/install.ts";
import type { Place } from "../place.ts";
import type { AppSetting } from "../schema/app.ts";
import type { InstallOptions, InstallOverride } from "../schema/install.ts";
import type { TargetSetting } from "../schema/target.ts";
import { bundleRecipe, bundleSource } from "./bundle.ts";
import { buildHelm } from "./helm.ts";
import { buildSource, overrideSource } from "./sources.ts";
import { buildTemplate, buildYtt } from "./template.ts";
import { buildTransforms } from "./transforms.ts";

type Options = Partial<InstallOptions>;

/** Each kind's recipe, from the app's options with a target's laid over them. */
const recipes: {
  [K in InstallKind]: (options: Options[K], override: Options[K], place: Place) => RecipeOf<K>;
} = {
  manifests: (options, override) => ({ kind: "manifests", paths: ["."], ...options, ...override }),
  kustomize: (options, override) => ({
    kind: "kustomize",
    paths: ["."],
    buildArgs: [],
    ...options,
    ...override,
  }),
  helm: buildHelm,
  bundle: bundleRecipe,
  template: buildTemplate,
  ytt: buildYtt,
};
export const installKinds = Object.keys(recipes).filter((key): key is InstallKind => key in recipes);

export interface Layer<Setting> {
  setting: Setting;
  place: Place;
}

export function buildInstalls(
  name: string,
  app: Layer<AppSetting>,
  target: Layer<TargetSetting>,
): InstallSpec[] {
  const overrides = new Map(Object.entries(target.setting.installs ?? {}));
  const installs = (app.setting.installs ?? [{}]).map((setting, index) => {
    const installName = setting.name ?? name;
    return buildInstall(
      installName,
      { setting, place: app.place.at("installs", index) },
      { setting: overrides.get(installName) ?? {}, place: target.place.at("installs", installName) },
    );
  });
  const names = installs.map((install) => install.name);
  for (const [index, installName] of names.entries()) {
    if (names.indexOf(installName) === index) continue;
    app.place
      .at("installs", index)
      .report(`another install is named "${installName}". Give each its own name.`);
  }
  for (const key of overrides.keys()) {
    if (!names.includes(key)) target.place.at("installs").report(describeUnknown("install", key, names), key);
  }
  return installs;
}

function buildInstall(
  name: string,
  base: Layer<InstallOverride>,
  override: Layer<InstallOverride>,
): InstallSpec {
  const baseKind = kindOf(base);
  const kind = kindOf(override) ?? baseKind;
  const source =
    kind === "bundle"
      ? bundleSource(base, override)
      : overrideSource(base.setting.source, override.setting.source);
  const namespace = override.setting.namespace ?? base.setting.namespace;
  return {
    name,
    ...(source && {
      source: buildSource(source, (override.setting.source ? override : base).place.at("source")),
    }),
    ...(namespace && { namespace }),
    ...(kind && { recipe: buildRecipe(kind, base.setting, override.setting, base.place) }),
    ...buildTransforms(base.setting, override.setting),
  };
}

function buildRecipe<K extends InstallKind>(
  kind: K,
  base: Options,
  override: Options,
  place: Place,
): RecipeOf<K> {
  return recipes[kind](base[kind], override[kind], place);
}

function kindOf({ setting, place }: Layer<InstallOverride>): InstallKind | undefined {
  const named = installKinds.filter((kind) => setting[kind] !== undefined);
  if (named.length > 1) place.report(`has both ${named.join(" and ")}. Make an install for each.`);
  return named[0];
}
