import { z } from "zod";
import { Replaced } from "../former-tools.ts";
import { FixedImage } from "../images.ts";
import { Limits } from "../team.ts";
import { Decrypt } from "./decrypt.ts";
import { IgnoreRule } from "./ignore.ts";
import { InstallSpec } from "./install.ts";
import { PreviewSpec, PreviewTerms } from "./preview.ts";
import { ApprovalSpec, RolloutSpec } from "./rollout.ts";
import { Source } from "./source.ts";
import { TriggersSpec } from "./triggers.ts";

export const ImageRule = z.object({
  image: z.string(),
  filter: z.string().optional(),
  range: z.string().optional(),
  pinDigest: z.boolean(),
});
export type ImageRule = z.infer<typeof ImageRule>;

const ReadinessRule = z.object({
  group: z.string(),
  kind: z.string(),
  path: z.string(),
  ready: z.array(z.string()),
  failed: z.array(z.string()),
});

const CelReadinessRule = z.object({
  group: z.string(),
  kind: z.string(),
  healthy: z.string(),
  degraded: z.string().optional(),
  progressing: z.string().optional(),
});

/** A cluster that is in no config: its kubeconfig is in the Secret with this `kyma-name` label. */
export const KymaRemote = z.object({ namespace: z.string(), kymaName: z.string() });
export type KymaRemote = z.infer<typeof KymaRemote>;

const TargetSpec = z.object({
  app: z.string(),
  target: z.string(),
  cluster: z.string(),
  /** The app runs there, and `cluster` only holds the Secret. */
  remote: KymaRemote.optional(),
  /** The target is named after a kubeconfig context, a name that means nothing on another machine. */
  implicitTarget: z.boolean(),
  /**
   * For an app that the command line describes, which has a lane for each namespace: the target as its inventory
   * has it. Such an app moves only when it is asked to.
   */
  copyOf: z.object({ target: z.string().optional() }).optional(),
  /** Absent when the cluster's kubeconfig decides. */
  namespace: z.string().optional(),
  /** Absent when every install has its own, and for a `delete` without config. */
  source: Source.optional(),
  installs: z.array(InstallSpec),
  decrypt: Decrypt.optional(),
  labels: z.record(z.string(), z.string()),
  wait: z.union([
    z.literal(false),
    z.object({
      timeoutMs: z.number(),
      /** Objects must also be healthy by the built-in rules for custom resources. */
      health: z.boolean().optional(),
    }),
  ]),
  /** For kinds that the config has no rule for. */
  readiness: z.array(ReadinessRule).optional(),
  /** Likewise. They are kept apart, since the first release can read no other rule under `readiness`. */
  celReadiness: z.array(CelReadinessRule).optional(),
  prune: z.boolean(),
  /** As the request options of these names, on every deploy. */
  force: z.boolean().optional(),
  allowEmpty: z.boolean().optional(),
  rollback: z.enum(["manual", "onFailure"]),
  ignore: z.array(IgnoreRule),
  /** Patterns of the refs that a deployer may ask for. */
  allowRefs: z.array(z.string()).optional(),
  dependsOn: z.array(z.string()),
  images: z.array(ImageRule),
  fixedImages: z.array(FixedImage),
  ...TriggersSpec.shape,
  approval: ApprovalSpec.optional(),
  /** Absent for a target that is in no step. */
  rollout: RolloutSpec.optional(),
  preview: PreviewSpec.optional(),
  replaces: Replaced.optional(),
  /** The entry under `discover` that found it. */
  provider: z.string().optional(),
  /** The teams that wrote its definition: its provider's, and those of the apps that it came out of. */
  teams: z.array(z.string()).optional(),
  /** What its Flux or Argo CD resource is confined to. Only `currentLimits` knows all that confines the app. */
  limits: z.array(Limits).optional(),
  /** The Flux sources whose `verify` its entry has left out. Each fetch warns of them. */
  unverified: z.array(z.string()).optional(),
  /** Why this definition, the last good one, must not be deployed any more. */
  barred: z.string().optional(),
  /** The secret values that went into its definition. */
  secrets: z.array(z.string()).optional(),
});

/** Its `spec` has a mark for each tag, which a request fills in. */
const PreviewTemplate = PreviewTerms.extend({ spec: TargetSpec });

/**
 * One app at one target, with the target's overrides merged in. A deploy stores its own copy, so
 * this is a stored format: a new key is optional or has a default. It names clusters, registries
 * and repositories, and holds none of their credentials.
 */
export const AppSpec = TargetSpec.extend({
  /** On the spec that the app's previews are like. */
  previewTemplate: PreviewTemplate.optional(),
});
export type AppSpec = z.infer<typeof AppSpec>;
export type PreviewedSpec = AppSpec & { previewTemplate: z.infer<typeof PreviewTemplate> };

export function isPreviewed(spec: AppSpec): spec is PreviewedSpec {
  return spec.previewTemplate !== undefined;
}

/** False for the spec of an app that has only previews. */
export function isTarget({ previewTemplate }: AppSpec): boolean {
  return !previewTemplate?.only;
}

/** With the template of their previews, for checks of all that a definition may read. */
export function withTemplates(specs: readonly AppSpec[]): AppSpec[] {
  return specs.flatMap((spec) => (spec.previewTemplate ? [spec, spec.previewTemplate.spec] : spec));
}
