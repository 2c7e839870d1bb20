import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";

/** A directory to measure with. */
export interface Subject {
  name: string;
  kind: "manifests" | "kustomize" | "helm";
  /** What is copied into a repository, and the app's path within it. */
  root: string;
  path: string;
}

/** Reads `DIR`, or `DIR//PATH` for an app that reaches above its own directory. */
export function parseSubject(argument: string): Subject {
  const [given = "", path = "."] = argument.split("//");
  const root = resolve(process.env.INIT_CWD ?? ".", given);
  if (!existsSync(join(root, path))) throw new Error(`There is no directory ${argument}.`);
  const has = (file: string): boolean => existsSync(join(root, path, file));
  const kustomized = ["kustomization.yaml", "kustomization.yml", "Kustomization"].some(has);
  const kind = has("Chart.yaml") ? "helm" : kustomized ? "kustomize" : "manifests";
  return { name: `${basename(dirname(root))}/${basename(root)}`, kind, root, path };
}
