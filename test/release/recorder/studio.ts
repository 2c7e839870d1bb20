import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { execa } from "execa";
import type { Json, Site } from "../support/site.ts";

/** What a recording is made with. All that it starts is stopped when the recorder ends. */
export interface Studio {
  executable: string;
  output: string;
  kubeconfig: string;
  site(name: string): Promise<Site>;
  /** The URL of a new Redis. */
  redis(): Promise<string>;
  save(name: string, value: object): Promise<void>;
}

/** The objects that Towline wrote in a namespace, without what the API server and its controllers make anew. */
export async function clusterObjects({ kubeconfig }: Studio, namespace: string) {
  const kinds = "configmaps,secrets,deployments";
  const flags = ["--kubeconfig", kubeconfig, "-n", namespace, "--output=json", "--show-managed-fields"];
  const { items } = JSON.parse((await execa("kubectl", ["get", kinds, ...flags])).stdout);
  return items
    .filter(({ metadata }: Json) =>
      metadata.managedFields?.some(({ manager }: Json) => manager === "towline"),
    )
    .map(
      ({
        status,
        metadata: { uid, resourceVersion, generation, creationTimestamp, ...metadata },
        ...rest
      }: Json) => ({ ...rest, metadata }),
    );
}

export function checkAnonymous({ executable, kubeconfig }: Studio, text: string) {
  const paths = [join(executable, "../../.."), dirname(kubeconfig), `${homedir()}/`, process.cwd()];
  const found = [...paths, "PRIVATE KEY", "only-for-release"].find((word) => text.includes(word));
  if (found) throw new Error(`The recording holds "${found}", which must not be published.`);
}
