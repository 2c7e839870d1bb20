import { type Document, Scalar, visit } from "yaml";
import { resolvePlain, toJsonNumber } from "../formats/yaml/scalars.ts";

/** The options of an install that hold the user's own data. */
const dataOptions = ["values", "context"];

/** Which of the installs' options hold such data, and what unquoted text means there. The last to read wins. */
const readings: { holders(installs: object[]): object[]; meaning(text: string): unknown }[] = [
  { holders: (installs) => installs.flatMap(children), meaning: asInKubernetes },
  // A variable is text, so `1.10` keeps its zero.
  { holders: (installs) => within(installs, "substitute"), meaning: (text) => text },
];

/**
 * The config is YAML 1.2, but its values end up in objects and charts, where `yes` is true and `0644` is 420.
 * An anchor may stand anywhere, so the whole document is read a second time and the values taken from that.
 */
export function withKubernetesValues(document: Document, read: () => unknown): unknown {
  const config = read();
  for (const { holders, meaning } of readings) {
    const options = holders(installsOf(config));
    if (!options.some((option) => dataOptions.some((key) => key in option))) continue;
    visit(document, {
      Scalar(role, node) {
        if (role === "key" || node.type !== Scalar.PLAIN || node.tag || node.source === undefined) return;
        node.value = meaning(node.source);
      },
    });
    for (const [index, reread] of holders(installsOf(read())).entries()) {
      const data = Object.entries(reread).filter(([key]) => dataOptions.includes(key));
      Object.assign(options[index] ?? {}, Object.fromEntries(data));
    }
  }
  return config;
}

function asInKubernetes(text: string): unknown {
  const value = resolvePlain(text);
  const numeric = typeof value === "bigint" || typeof value === "number";
  return numeric && Number.isFinite(Number(value)) ? toJsonNumber(value) : value;
}

function installsOf(config: unknown): object[] {
  const apps = within([config], "apps").flatMap(children);
  const previews = within(within(apps, "pullRequests"), "preview");
  const layers = [...apps, ...within(apps, "targets").flatMap(children), ...previews];
  return within(layers, "installs").flatMap(children);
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
