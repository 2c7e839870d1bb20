import { kubectlGet } from "../support/index.ts";

export const settings = (value: string, name = "settings") => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name },
  data: { value },
});

export const liveValue = async (namespace: string, name = "settings") =>
  (await kubectlGet("configmap", name, "--namespace", namespace)).data.value;

export const web = (image: string) => ({
  apiVersion: "apps/v1",
  kind: "Deployment",
  metadata: { name: "web" },
  spec: {
    selector: { matchLabels: { app: "web" } },
    template: { metadata: { labels: { app: "web" } }, spec: { containers: [{ name: "web", image }] } },
  },
});

export const liveImage = async (namespace: string) =>
  (await kubectlGet("deployment", "web", "--namespace", namespace)).spec.template.spec.containers[0].image;
