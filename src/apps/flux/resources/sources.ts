import { z } from "zod";
import { Text } from "../../../config/schema/fields.ts";
import { duration, fields, flag, LocalReference, reference, text, tuning, unsupported } from "./fields.ts";

/** `provider` and `serviceAccountName` only find credentials, for which Towline has its config. */
export const accessFields = {
  interval: duration,
  suspend: flag,
  secretRef: LocalReference.optional(),
  proxySecretRef: unsupported(
    "Towline takes a proxy from its workers' environment. Set HTTPS_PROXY, and remove it.",
  ),
  provider: tuning,
  serviceAccountName: tuning,
  timeout: tuning,
  accessFrom: tuning,
};

export const registryFields = { ...accessFields, certSecretRef: LocalReference.optional(), insecure: flag };
export type RegistryFields = z.infer<z.ZodObject<typeof registryFields>>;

const GitVerification = fields({
  mode: z.enum(["head", "HEAD", "Tag", "TagAndHEAD"]).optional(),
  secretRef: LocalReference,
});
export type GitVerification = z.infer<typeof GitVerification>;

const OciVerification = fields({
  provider: z.literal("cosign", "Towline verifies only with cosign.").optional(),
  secretRef: LocalReference,
  matchOIDCIdentity: unsupported("Towline verifies with a key, and knows no identities. Remove it."),
});

export const GitRef = fields({ branch: text, tag: text, semver: text, name: text, commit: text });
export type GitRef = z.infer<typeof GitRef>;

export const GitRepositorySpec = fields({
  ...accessFields,
  url: Text,
  ref: GitRef.optional(),
  ignore: text,
  recurseSubmodules: flag,
  include: z.array(fields({ repository: LocalReference, fromPath: text, toPath: text })).optional(),
  sparseCheckout: z.array(Text).optional(),
  gitImplementation: tuning,
  verify: GitVerification.optional(),
});
export type GitRepositorySpec = z.infer<typeof GitRepositorySpec>;

export const OciRepositorySpec = fields({
  ...registryFields,
  url: Text,
  ref: fields({ digest: text, semver: text, semverFilter: text, tag: text }).optional(),
  layerSelector: fields({ mediaType: text, operation: z.enum(["extract", "copy"]).optional() }).optional(),
  verify: OciVerification.optional(),
  ignore: text,
});
export type OciRepositorySpec = z.infer<typeof OciRepositorySpec>;

export const HelmRepositorySpec = fields({
  ...registryFields,
  url: Text,
  type: z.enum(["default", "oci"]).optional(),
  passCredentials: tuning,
});

export const HelmChartSpec = fields({
  chart: Text,
  version: text,
  sourceRef: reference("HelmRepository", "GitRepository", "Bucket"),
  interval: duration,
  suspend: flag,
  reconcileStrategy: z.enum(["ChartVersion", "Revision"]).optional(),
  valuesFile: text,
  valuesFiles: z.array(Text).optional(),
  ignoreMissingValuesFiles: flag,
  verify: OciVerification.optional(),
  accessFrom: tuning,
});
export type HelmChartSpec = z.infer<typeof HelmChartSpec>;

const Artifact = fields({
  name: Text,
  revision: text,
  originRevision: tuning,
  copy: z.array(
    fields({
      from: Text,
      to: Text,
      exclude: z.array(z.string()).optional(),
      strategy: z.enum(["Overwrite", "Merge", "Extract"]).optional(),
    }),
  ),
});

export const ArtifactGeneratorSpec = fields({
  sources: z.array(fields({ alias: Text, kind: Text, name: Text, namespace: text })),
  artifacts: z.array(Artifact),
  pathPattern: unsupported("Towline cannot make artifacts from a pattern. List each under artifacts."),
  commonMetadata: tuning,
});
