import { getFiles } from "../../../store/packs.ts";
import { apiNames, readCapabilities } from "../helm/capabilities.ts";
import type { RenderRequest } from "../renderer.ts";

/** The flags with which Kustomize inflates `helmCharts`, and what of them the charts can notice. */
export async function inflation({
  install,
  cluster,
  services,
  context,
}: RenderRequest<"kustomize">): Promise<{ flags: string[]; key: unknown }> {
  const reads = readCapabilities(await getFiles(services.blobs, install.files), []);
  const version = cluster?.version ?? context.deploy.options.kubeVersion;
  const kinds = (reads.apis && cluster?.kinds) || [];
  return {
    key: [reads.version && version, reads.among(kinds)],
    flags: [
      "--enable-helm",
      ...(version ? [`--helm-kube-version=${version}`] : []),
      ...apiNames(kinds).map((name) => `--helm-api-versions=${name}`),
    ],
  };
}
