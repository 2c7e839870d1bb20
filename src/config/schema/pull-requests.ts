import { z } from "zod";
import { Duration, section, Text } from "./fields.ts";
import { PreviewSetting } from "./preview.ts";

const DiffSetting = z.union(
  [
    z.boolean(),
    section({
      targets: z
        .array(Text)
        .min(1, "must list at least one target.")
        .optional()
        .describe("Where * is any text. By default all."),
      sources: z
        .array(Text)
        .optional()
        .describe("Addresses outside the repository that any request's author may read."),
    }),
  ],
  "must be true, false or {targets: [NAME], sources: [URL]}.",
);

export const PullRequestsSetting = section({
  diff: DiffSetting.optional().describe("Comments on each pull request with what merging it would change."),
  preview: PreviewSetting.optional(),
  label: Text.optional().describe(
    "With which a writer vouches for a fork's commit. By default the preview's, else preview.",
  ),
  every: Duration.refine((ms) => ms >= 1000, "must be at least 1s.")
    .optional()
    .describe("How often to ask the forge, in case a webhook is missed. By default 30s."),
}).describe("What is done for pull requests. The repository needs a forge.");
export type PullRequestsSetting = z.infer<typeof PullRequestsSetting>;
