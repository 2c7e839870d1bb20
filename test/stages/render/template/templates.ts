import type { DeployRequest } from "../../../../src/api/client.ts";
import { parseConfig } from "../../../../src/config/load.ts";
import { createNamespace, type Files, kubectlGet, tempDirectory } from "../../../support/index.ts";
import { testPipeline } from "../../../support/pipeline.ts";

export const configMap = (data: string, name = "out") =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\ndata:\n  ${data}\n`;

/** An app of one install, in a namespace that exists, which the workers' config knows too. */
export async function templatedApp(install: object, files: Files, keys: object = {}) {
  const [name, dir] = await Promise.all([createNamespace("stamp"), tempDirectory(files)]);
  const written = {
    source: { dir },
    cluster: "sandbox",
    namespace: name,
    wait: false,
    installs: [install],
    ...keys,
  };
  const pipeline = await testPipeline({ config: { apps: { [name]: written } } });
  const run = (request: Partial<DeployRequest> = {}) => pipeline.run({ app: name, ...request });
  return {
    ...pipeline,
    name,
    dir,
    run,
    /** Sends a spec that is in no config. */
    runWith: (other: object, request: Partial<DeployRequest> = {}) => {
      const config = { clusters: { sandbox: {} }, apps: { [name]: { ...written, installs: [other] } } };
      return run({ specs: parseConfig(config, dir).apps.get(name), ...request });
    },
    live: (object = "configmap/out") => kubectlGet(object, "--namespace", name),
  };
}
