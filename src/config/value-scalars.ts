import { type Document, Scalar, visit } from "yaml";
import { resolvePlain, toJsonNumber } from "../formats/yaml/scalars.ts";

/** The options of an install that hold the user's own data. */
const dataOptions = ["values", "context"];

/**
 * The config is YAML 1.2, but its values end up in objects and charts, where `yes` is true and `0644` is 420.
 * An anchor may stand anywhere, so the whole document is read a second time and the values taken from that.
 */
export function withKubernetesValues(document: Document, read: () => unknown): unknown {
  const config = read();
  const options = installOptions(config);
  if (!options.some((option) => dataOptions.some((key) => key in option))) return config;
  visit(document, {
    Scalar(role, node) {
      if (role === "key" || node.type !== Scalar.PLAIN || node.tag || node.source === undefined) return;
      const value = resolvePlain(node.source);
      const numeric = typeof value === "bigint" || typeof value === "number";
      node.value = numeric && Number.isFinite(Number(value)) ? toJsonNumber(value) : value;
    },
  });
  for (const [index, reread] of installOptions(read()).entries()) {
    const data = Object.entries(reread).filter(([key]) => dataOptions.includes(key));
    Object.assign(options[index] ?? {}, Object.fromEntries(data));
  }
  return config;
}

function installOptions(config: unknown): object[] {
  const apps = within([config], "apps").flatMap(children);
  const layers = [...apps, ...within(apps, "targets").flatMap(children)];
  return within(layers, "installs").flatMap(children).flatMap(children);
}

function within(parents: readonly unknown[], key: string): object[] {
  return parents.filter(isCollection).flatMap((parent) => [Reflect.get(parent, key)].filter(isCollection));
}

function children(parent: object): object[] {
  return Object.values(parent).filter(isCollection);
}

function isCollection(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}
