// Small inputs for the scenarios that take no directory.

export function numbered(stem: string, count: number): string[] {
  return Array.from({ length: count }, (_, n) => `${stem}-${n}`);
}

export function configMap(value: string, name = "settings"): string {
  return JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data: { value } });
}

export function deployment(image: string, replicas = 1, name = "web"): string {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name: "web", image }] } };
  const spec = { replicas, selector: { matchLabels: labels }, template };
  return JSON.stringify({ apiVersion: "apps/v1", kind: "Deployment", metadata: { name }, spec });
}
