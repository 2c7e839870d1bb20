import { mergeValues } from "../../../model/values.ts";
import type { InstallOverride } from "../../schema/install.ts";
import type { TargetSetting } from "../../schema/target.ts";
import type { TemplateOptions } from "../../schema/template.ts";
import { overrideSet } from "../helm.ts";
import { installKinds } from "../installs.ts";
import { overrideSource } from "../sources.ts";

/** One target's overrides with another's laid over them, as a target's are laid over its app. */
export function layOverTarget(under: TargetSetting, over: TargetSetting): TargetSetting {
  const source = overrideSource(under.source, over.source);
  const installs = Object.entries(over.installs ?? {}).map(
    ([name, install]) => [name, layOverInstall(under.installs?.[name] ?? {}, install)] as const,
  );
  return {
    ...under,
    ...over,
    ...(source && { source }),
    labels: { ...under.labels, ...over.labels },
    drift: { ...under.drift, ...over.drift },
    ...(typeof under.wait === "object" &&
      typeof over.wait === "object" && { wait: { ...under.wait, ...over.wait } }),
    installs: { ...under.installs, ...Object.fromEntries(installs) },
  };
}

function layOverInstall(under: InstallOverride, over: InstallOverride): InstallOverride {
  const laid: InstallOverride = { ...under, ...over, source: overrideSource(under.source, over.source) };
  if (installKinds.some((kind) => over[kind]))
    for (const kind of installKinds.filter((other) => !over[other])) delete laid[kind];
  const { manifests, kustomize, bundle, helm, template, ytt, substitute, metadata } = over;
  return {
    ...laid,
    ...(manifests && { manifests: { ...under.manifests, ...manifests } }),
    ...(kustomize && { kustomize: { ...under.kustomize, ...kustomize } }),
    ...(bundle && { bundle: { ...under.bundle, ...bundle } }),
    ...(helm && {
      helm: {
        ...under.helm,
        ...helm,
        values: mergeValues(under.helm?.values, helm.values),
        ...(under.helm?.set && helm.set && { set: overrideSet(under.helm.set, helm.set) }),
        ...(helm.setFile && { setFile: { ...under.helm?.setFile, ...helm.setFile } }),
      },
    }),
    ...(template && { template: layOverTemplate(under.template, template) }),
    ...(ytt && { ytt: layOverTemplate(under.ytt, ytt) }),
    ...(substitute && {
      substitute: {
        ...under.substitute,
        ...substitute,
        values: { ...under.substitute?.values, ...substitute.values },
      },
    }),
    ...(metadata && {
      metadata: {
        labels: { ...under.metadata?.labels, ...metadata.labels },
        annotations: { ...under.metadata?.annotations, ...metadata.annotations },
      },
    }),
  };
}

function layOverTemplate<T extends TemplateOptions>(under: T | undefined, over: T): T {
  return {
    ...under,
    ...over,
    values: mergeValues(under?.values, over.values),
    context: mergeValues(under?.context, over.context),
    ...(over.owner && { owner: { ...under?.owner, ...over.owner } }),
  };
}
