import { z } from "zod";
import { AppKind } from "../../model/former-tools.ts";
import { DecryptSetting } from "./decrypt.ts";
import { Duration, section, Text } from "./fields.ts";
import { IgnoreSetting } from "./ignore.ts";
import { FixedImageSetting, ImageRuleSetting } from "./images.ts";
import { InstallOverride } from "./install.ts";
import { AppName, LabelKey, LabelValue, Namespace, objectName } from "./names.ts";
import { ReadinessSetting } from "./readiness.ts";
import { ApprovalSetting } from "./rollout.ts";
import { SourceSetting } from "./source.ts";
import { triggersShape } from "./triggers.ts";

const Replaces = section({
  kind: AppKind,
  namespace: Namespace.optional().describe("By default flux-system, or argocd."),
  name: objectName("a resource").optional(),
  cluster: Text.optional().describe("Where that tool runs. By default the app's."),
});

/** What an app says and a target may override. */
export const sharedShape = {
  source: SourceSetting.optional(),
  namespace: Namespace.optional().describe("For objects that name none. It is created if missing."),
  decrypt: DecryptSetting.optional(),
  labels: z.record(LabelKey, LabelValue).optional().describe("Added to objects and pod templates."),
  wait: z
    .union(
      [
        z.boolean(),
        section({
          timeout: Duration.optional(),
          health: z.boolean().optional().describe("Also waits on the built-in rules for custom resources."),
        }),
      ],
      "must be false or {timeout: 5m}.",
    )
    .optional()
    .describe("How long to wait for readiness."),
  readiness: z.array(ReadinessSetting).optional().describe("Rules for kinds that the config has none for."),
  prune: z.boolean().optional().describe("Whether objects that leave the app are deleted."),
  force: z.boolean().optional().describe("Every deploy may recreate an object, as with --force."),
  allowEmpty: z.boolean().optional().describe("Every deploy may leave the app empty, as with --allow-empty."),
  replaces: Replaces.optional().describe("The Flux or Argo CD resource whose place the app takes."),
  rollback: z.enum(["manual", "onFailure"]).optional(),
  ignore: z.array(IgnoreSetting).optional().describe("Fields that are set at creation and then left alone."),
  allowRefs: z
    .array(Text)
    .optional()
    .describe("Refs that a deployer may ask for, besides source.ref. * is any text."),
  dependsOn: z.array(Text).optional().describe("Apps that must succeed on the same cluster first."),
  images: z.array(ImageRuleSetting).optional().describe("Images whose tags come from their registry."),
  fixedImages: z.array(FixedImageSetting).optional(),
  approval: ApprovalSetting.optional(),
  ...triggersShape,
};

export const TargetSetting = section({
  cluster: Text.optional().describe("By default the app's, else the one named like the target."),
  ...sharedShape,
  installs: z
    .record(AppName, InstallOverride, {
      error: ({ code }) =>
        code === "invalid_type"
          ? "must be a map by install name in a target, such as {web: {…}}."
          : undefined,
    })
    .optional(),
});
export type TargetSetting = z.infer<typeof TargetSetting>;
