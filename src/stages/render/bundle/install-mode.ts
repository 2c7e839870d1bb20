import type { Csv, InstallMode } from "../../../formats/olm/csv.ts";
import { PermanentError } from "../../../model/errors.ts";

/** Where an operator runs, and what it watches. */
export interface Placement {
  namespace: string;
  /** Empty for all namespaces. */
  watched: readonly string[];
}

const selectedBy: Record<InstallMode, string> = {
  AllNamespaces: "no watchNamespaces",
  OwnNamespace: "watchNamespaces with only the install's namespace",
  SingleNamespace: "watchNamespaces with one other namespace",
  MultiNamespace: "watchNamespaces with several",
};

export function checkInstallMode({ name, installModes }: Csv, placement: Placement): void {
  const unsupported = modesOf(placement).find((mode) => !installModes.includes(mode));
  if (!unsupported) return;
  const watching = placement.watched.join(", ") || "all namespaces";
  const supported = installModes.map((mode) => `${mode} (${selectedBy[mode]})`).join(", ");
  throw new PermanentError(
    `${name} does not support the install mode ${unsupported}, which watching ${watching} from namespace ${placement.namespace} needs. It supports: ${supported}.`,
  );
}

function modesOf({ namespace, watched }: Placement): InstallMode[] {
  if (watched.length === 0) return ["AllNamespaces"];
  const watchesItself = watched.includes(namespace);
  if (watched.length === 1) return [watchesItself ? "OwnNamespace" : "SingleNamespace"];
  return watchesItself ? ["MultiNamespace", "OwnNamespace"] : ["MultiNamespace"];
}
