import { z } from "zod";
import { section, Text } from "./fields.ts";
import { InstallSetting } from "./install.ts";
import { LabelKey, LabelValue, PlaceName } from "./names.ts";
import { PullRequestsSetting } from "./pull-requests.ts";
import { RolloutSetting } from "./rollout.ts";
import { sharedShape, TargetSetting } from "./target.ts";

export const AppSetting = section({
  ...sharedShape,
  installs: z
    .array(InstallSetting)
    .min(1, "must list at least one install, or be left out.")
    .optional()
    .describe("By default one, detected from the files at source.path."),
  cluster: z
    .union(
      [
        Text,
        z.array(Text).min(1, "must list at least one cluster."),
        section({ labels: z.record(LabelKey, LabelValue) }),
      ],
      "must be a cluster's name, a list of names or {labels: {KEY: VALUE}}.",
    )
    .optional()
    .describe("Makes one target for each cluster, named after it."),
  targets: z.record(PlaceName, TargetSetting).optional().describe("The places where the app runs."),
  rollout: RolloutSetting.optional(),
  pullRequests: PullRequestsSetting.optional(),
});
export type AppSetting = z.infer<typeof AppSetting>;
