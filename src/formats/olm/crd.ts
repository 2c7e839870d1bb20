import { z } from "zod";
import type { Manifest } from "../manifests/manifest.ts";
import type { Api } from "./csv.ts";
import { list, name, type Problems, text } from "./problems.ts";

export const currentCrdVersion = "apiextensions.k8s.io/v1";
export const formerCrdVersion = "apiextensions.k8s.io/v1beta1";

const Crd = z.object({
  apiVersion: z.enum([currentCrdVersion, formerCrdVersion]),
  metadata: z.object({
    name: z.string().includes(".", 'must be a plural and a group, such as "widgets.example.com".'),
  }),
  spec: z.object({
    group: name,
    names: z.object({ kind: name, plural: name }),
    version: text,
    versions: list(z.object({ name, served: z.boolean().nullish() })),
  }),
});

export function isCrd({ identity }: Manifest): boolean {
  return identity.kind === "CustomResourceDefinition";
}

/** The APIs that a CustomResourceDefinition serves. Nothing if it cannot be decoded. */
export function readCrd({ body, origin }: Manifest, problems: Problems): Api[] | undefined {
  const crd = problems.parse(Crd, body, origin);
  if (!crd) return undefined;
  const { group, names, version, versions } = crd.spec;
  const apiOf = (version: string): Api => ({ group, version, ...names });
  if (versions.length > 0)
    return versions.flatMap(({ name, served }) => (served === false ? [] : apiOf(name)));
  if (version && crd.apiVersion === formerCrdVersion) return [apiOf(version)];
  return problems.report(origin, "spec.versions must list at least one version.");
}
