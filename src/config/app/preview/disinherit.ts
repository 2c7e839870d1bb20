import { isHelm } from "../../../model/spec/helm.ts";
import type { InstallSpec, Recipe } from "../../../model/spec/install.ts";
import type { AppSpec } from "../../../model/spec/spec.ts";
import type { InstallOverride } from "../../schema/install.ts";
import type { TargetSetting } from "../../schema/target.ts";

/**
 * A preview's pods are its author's. So its spec keeps secrets, values from a cluster or a worker, and other namespaces
 * only where `named`, the preview's own keys, has them. `likeNamespace` is that of the target which it is like.
 */
export function disinherit(spec: AppSpec, named: TargetSetting, likeNamespace: string | undefined): AppSpec {
  const { decrypt, approval, replaces, allowRefs, triggers, poll, drift, correctsAtOnce, ...rest } = spec;
  const rescoped = <T extends { namespace?: string | undefined }>(rule: T): T =>
    rule.namespace && rule.namespace === likeNamespace ? { ...rule, namespace: spec.namespace } : rule;
  return {
    ...rest,
    ...(named.decrypt && { decrypt }),
    ...(named.approval && { approval }),
    ...((correctsAtOnce || drift?.correct) && { correctsAtOnce: true }),
    fixedImages: spec.fixedImages.map(rescoped),
    ignore: spec.ignore.map(rescoped),
    installs: spec.installs.map((install) =>
      disinheritInstall(install, named.installs?.[install.name] ?? {}, spec.namespace),
    ),
  };
}

function disinheritInstall(
  { namespace, recipe, overlays, substitute, ...rest }: InstallSpec,
  named: InstallOverride,
  home: string | undefined,
): InstallSpec {
  const moved = overlays?.map((one) => (one.namespace && !named.overlay ? { ...one, namespace: home } : one));
  return {
    ...rest,
    ...(named.namespace && { namespace }),
    ...(recipe && { recipe: disinheritRecipe(recipe, named) }),
    ...(moved && { overlays: moved }),
    ...(substitute && { substitute: named.substitute?.from ? substitute : { ...substitute, from: [] } }),
  };
}

function disinheritRecipe(recipe: Recipe, named: InstallOverride): Recipe {
  if (!("valuesFrom" in recipe)) return recipe;
  const valuesFrom = named[recipe.kind]?.valuesFrom ? recipe.valuesFrom : [];
  if (isHelm(recipe)) return { ...recipe, valuesFrom, storageNamespace: named.helm?.storageNamespace };
  return { ...recipe, valuesFrom, owner: named[recipe.kind]?.owner && recipe.owner };
}
