import { parseConfig } from "../../src/config/load.ts";
import { kubectlApply, sandbox, uniqueName } from "../support/index.ts";
import { type PipelineSetup, testPipeline } from "../support/pipeline.ts";

const rbac = "rbac.authorization.k8s.io";

export const at = <T extends { metadata: object }>(namespace: string, object: T) => ({
  ...object,
  metadata: { ...object.metadata, namespace },
});

export const clusterRole = (name: string) => ({
  apiVersion: `${rbac}/v1`,
  kind: "ClusterRole",
  metadata: { name },
});

/** Gives a service account, which need not exist, all rights in its namespace. */
export function adminOf(namespace: string, name = "deployer") {
  return {
    apiVersion: `${rbac}/v1`,
    kind: "RoleBinding",
    metadata: { name, namespace },
    roleRef: { apiGroup: rbac, kind: "ClusterRole", name: "cluster-admin" },
    subjects: [{ kind: "ServiceAccount", name, namespace }],
  };
}

/** The team shop, with the namespace `home`, beside a namespace `foreign` that has a Secret and a ConfigMap `theirs`. */
export async function teamRig(team: object = {}, setup: PipelineSetup = {}) {
  const [home, foreign] = [uniqueName("shop"), uniqueName("bank")];
  await kubectlApply(
    ...[home, foreign].map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } })),
    adminOf(home),
    at(foreign, {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "theirs" },
      stringData: { password: "vault-code" },
    }),
    at(foreign, { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "theirs" } }),
  );
  const clusters = { production: { kubeconfig: sandbox().kubeconfig } };
  const shop = { apps: ["shop-*"], clusters: ["sandbox"], namespaces: ["shop-*"], ...team };
  const rig = await testPipeline({ ...setup, config: { clusters, teams: { shop }, ...setup.config } });
  return {
    ...{ ...rig, home, foreign },
    shopApp: (keys: object = {}) => rig.app({ namespace: home, wait: false, ...keys }, uniqueName("shop")),
    /** As a reload of the main config does. */
    changeTeam(changes: object) {
      const { teams } = parseConfig({ teams: { shop: { ...shop, ...changes } } }, "/");
      rig.pipeline.reconfigure({ ...rig.pipeline.config, teams });
    },
  };
}
