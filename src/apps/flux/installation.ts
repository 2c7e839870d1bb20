import { posix } from "node:path";
import { describeIdentity } from "../../model/identity.ts";
import { mapsAt, stringAt } from "../../model/json.ts";
import type { Repository } from "../reading/repository.ts";
import { namedAccount, unlessFluxItself } from "./resources/accounts.ts";
import type { Declared, Fault } from "./resources/declared.ts";
import { appName, type Fleet } from "./resources/fleet.ts";

/** By what, if anything, Flux's controllers are told to confine all apps. */
interface Flags {
  /** The service account of an app that names none. */
  account?: { name: string; by: string } | undefined;
  /** No Kustomization may have a remote base. */
  remoteBases?: string | undefined;
  /** An app's sources must be in its own namespace. */
  namespaces?: string | undefined;
}

export interface Lockdown extends Flags {
  /** The namespace that Flux runs in. */
  home: string;
  /** A FluxInstance changes the root that it makes. */
  rootPatch: Fault | undefined;
}

/** What the files of `flux bootstrap` say of Flux itself. */
export interface Bootstrap extends Flags {
  version?: string | undefined;
}

const components = /(?:^|\/)gotk-components\.ya?ml$/;
const kustomization = /(?:^|\/)(?:kustomization\.ya?ml|Kustomization)$/;
/** The fields of a root or its source that decide what is deployed, but for those that the entry gives. */
const decisiveField =
  /\b(?:postBuild|patches|components|images|targetNamespace|name(?:Prefix|Suffix)|commonMetadata|serviceAccountName|kubeConfig|verify|suspend|prune|ignore|include|sparseCheckout|recurseSubmodules)\b/;

/** `files` are those that the root reads. The controllers' flags are set in the components, or by a patch. */
export async function readBootstrap(repository: Repository, files: readonly string[]): Promise<Bootstrap> {
  const homes = new Set(files.filter((file) => components.test(file)).map((file) => posix.dirname(file)));
  const contents = await repository.read(
    files.filter((file) => homes.has(posix.dirname(file)) || kustomization.test(file)),
  );
  const texts = [...contents].map(([file, content]): Text => [file, new TextDecoder().decode(content)]);
  const [, header = ""] = texts.find(([file]) => components.test(file)) ?? [];
  return { version: /^# Flux Version: (\S+)/m.exec(header)?.[1], ...flagsIn(texts) };
}

/** What a tenant renders says nothing of Flux itself. Of the rest, the outermost decides. */
export function lockdownOf(fleet: Fleet, bootstrap: Bootstrap, home: string): Lockdown {
  const tenants = new Set(
    fleet.all("Kustomization", "HelmRelease").flatMap((one) => {
      const name = namedAccount(one);
      return name && unlessFluxItself({ name, namespace: one.namespace }, home) ? [appName(one)] : [];
    }),
  );
  const installers = fleet
    .all("FluxInstance", "HelmRelease")
    .filter(({ rendered }) => !rendered.within.some((app) => tenants.has(app)));
  const instances = installers.filter(({ kind }) => kind === "FluxInstance");
  const patches = instances.flatMap((instance) =>
    mapsAt(instance.rendered.body, ["spec", "kustomize", "patches"]).map((entry, at) => {
      const text = stringAt(entry, ["patch"]) ?? "";
      const kind = stringAt(entry, ["target", "kind"]) ?? /^kind: *(.*)/m.exec(text)?.[1] ?? "";
      return { instance, at, text, kind };
    }),
  );
  const patched = flagsIn(patches.map(({ instance, text }) => [describeIdentity(instance), text]));
  const multitenant = installers.find(isMultitenant);
  const all = [bootstrap, patched, ...(multitenant ? [flagsOfMultitenant(multitenant)] : [])];
  const onRoot = patches.find(
    ({ kind, text }) => /Kustomization|(?:Git|OCI)Repository/.test(kind) && decisiveField.test(text),
  );
  return {
    home,
    account: all.find(({ account }) => account)?.account,
    namespaces: all.find(({ namespaces }) => namespaces)?.namespaces,
    remoteBases: all.find(({ remoteBases }) => remoteBases)?.remoteBases,
    rootPatch: onRoot?.instance.fault(
      ["spec", "kustomize", "patches", onRoot.at],
      "Towline does not patch the root. Put the root's Kustomization and source in git, as the patch leaves them.",
      true,
    ),
  };
}

function isMultitenant(resource: Declared): boolean {
  return resource.kind === "FluxInstance"
    ? resource.at("spec", "cluster", "multitenant") === true
    : resource.at("spec", "values", "multitenancy", "enabled") === true &&
        [
          resource.textAt("spec", "chart", "spec", "chart"),
          resource.textAt("spec", "chartRef", "name"),
        ].includes("flux2");
}

function flagsOfMultitenant(resource: Declared): Flags {
  const by = `the multitenant ${describeIdentity(resource)}`;
  const name =
    resource.textAt("spec", "cluster", "tenantDefaultServiceAccount") ??
    resource.textAt("spec", "values", "multitenancy", "defaultServiceAccount");
  return { account: { name: name || "default", by }, namespaces: by, remoteBases: by };
}

type Text = [place: string, text: string];

function flagsIn(texts: readonly Text[]): Flags {
  const find = (flag: string, value: RegExp): { by: string; name: string } | undefined => {
    for (const [place, text] of texts) {
      for (const line of text.includes(flag) ? text.split("\n") : []) {
        const rest = line.split("#")[0]?.split(flag)[1];
        const match = rest === undefined ? null : value.exec(rest);
        if (match) return { by: `${flag} in ${place}`, name: match[1] ?? "" };
      }
    }
    return undefined;
  };
  return {
    // The CRDs' descriptions mention this flag, without a value.
    account: find("--default-service-account", /^=["']?([\w$][\w$.{}-]*)/),
    namespaces: find("--no-cross-namespace-refs", /^(?!=false)/)?.by,
    remoteBases: find("--no-remote-bases", /^(?!=false)/)?.by,
  };
}
