import { z } from "zod";
import { section, Text } from "./fields.ts";
import { objectName } from "./names.ts";
import { Approval } from "./rollout.ts";

const Patterns = z.array(Text).optional();

/** `include` takes more syntax. Here such a glob would match nothing, and so leave the team's file trusted. */
const FileGlob = Text.refine(
  (glob) => !/^!?\/|[{(]/.test(glob),
  "must start from the main config's directory, and have no braces or parentheses.",
);

export const TeamSetting = section({
  apps: Patterns.describe("The names of its apps, where * is any text."),
  files: z
    .array(FileGlob)
    .optional()
    .describe("The included files that it writes. They may define only its apps."),
  clusters: Patterns.describe("By default all. In each limit, a pattern that begins with ! denies."),
  namespaces: Patterns.describe("By default all."),
  sources: Patterns.describe("The addresses that it may fetch. By default all."),
  clusterKinds: Patterns.describe("The cluster-scoped kinds that it may have. By default none."),
  sopsKeys: Patterns.describe("The names under sopsKeys that it may decrypt with. By default none."),
  serviceAccount: objectName("a ServiceAccount").optional().describe("Impersonated, in the app's namespace."),
  approval: section({ ...Approval.shape, clusters: Patterns.describe("By default all.") })
    .optional()
    .describe("Who must approve a deploy of its apps."),
});
export type TeamSetting = z.infer<typeof TeamSetting>;
