import type { Tree } from "./site.ts";

export function manifests(...objects: object[]): Tree {
  return { "objects.yaml": objects.map((object) => JSON.stringify(object)).join("\n---\n") };
}

export function configMap(name: string, version: string, annotations?: object) {
  return { apiVersion: "v1", kind: "ConfigMap", metadata: { name, annotations }, data: { version } };
}

/** Each version has an object that no other has, so that moving between any two prunes. */
export function release(app: string, version: string, ...more: object[]) {
  return manifests(configMap(app, version), configMap(`${app}-only-${version}`, version), ...more);
}

export function deployment(name: string, podSpec: object = {}) {
  const labels = { app: name };
  const containers = [{ name: "web", image: "registry.example.com/web:1.0" }];
  const template = { metadata: { labels }, spec: { containers, ...podSpec } };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name },
    spec: { selector: { matchLabels: labels }, template },
  };
}
