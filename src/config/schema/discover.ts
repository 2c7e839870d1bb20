import { z } from "zod";
import { configProvider } from "../../model/catalogue.ts";
import { Duration, section, Text } from "./fields.ts";
import { PlaceName } from "./names.ts";
import { RelativePath } from "./paths.ts";
import { SourceSetting } from "./source.ts";

const { git, dir, oci, ref, path, verify } = SourceSetting.shape;
const repository = { git, dir, oci, ref, verify };
const Patterns = z.array(RelativePath).min(1, "must list at least one pattern.");

const providers = {
  directories: section({ ...repository, paths: Patterns.describe("Each directory that matches is an app.") }),
  files: section({
    ...repository,
    paths: Patterns.optional().describe("Config files with apps only. By default **/towline.yaml and .yml."),
  }),
  flux: section({
    ...repository,
    path: path.describe("The path of the root Kustomization."),
    unverified: z
      .array(Text.regex(/^\w+\/[^/*]+\/[^/*]+$/, "must be KIND/NAMESPACE/NAME, with no pattern."))
      .optional()
      .describe("Sources whose keyless verify is left out, each as KIND/NAMESPACE/NAME."),
  }),
  argocd: section({
    ...repository,
    path: path.describe("The directory that has, or renders, the Applications."),
  }),
};
export const ProviderKind = z.object(providers).keyof();
export type ProviderKind = z.infer<typeof ProviderKind>;

export const DiscoverSetting = section({
  ...z.object(providers).partial().shape,
  cluster: Text.optional().describe(
    "Where Flux or Argo CD would run, and where apps go that name no cluster.",
  ),
  app: z
    .record(z.string(), z.unknown())
    .optional()
    .describe("An app's keys, laid over each app that is found."),
  team: Text.optional().describe("A name under teams. All that is found is confined to it."),
  every: Duration.refine((ms) => ms >= 1000, "must be at least 1s.")
    .optional()
    .describe("How often to discover without a push. By default 5m."),
  removed: z
    .enum(["keep", "delete"])
    .optional()
    .describe("What becomes of an app that is gone. By default keep."),
});
export type DiscoverSetting = z.infer<typeof DiscoverSetting>;

export const ProviderName = PlaceName.refine(
  (name) => name !== configProvider,
  "is the name of the config's own provider. Choose another.",
);
