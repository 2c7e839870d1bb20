import { parseIdentityKey } from "../../inventory/format.ts";
import { refOf } from "../../kube/wire.ts";
import { describeIdentity, type Identity } from "../../model/identity.ts";
import { allows, isOpen, type Limits, named, refusalOfObject } from "../../model/team.ts";
import type { Rendering } from "./rendering.ts";

/** These say how Flux or Argo CD treats every app. Discovery reads them in whichever namespace it finds them. */
const settingKinds = ["AppProject", "FluxInstance", "ConfigMap", "Secret"];

/**
 * What an app renders, less what its limits would keep out of the cluster. Its resources are never applied, so no
 * other check meets them, and one in another namespace could define an app with more rights or change another's.
 */
export function definable(rendering: Rendering, limits: readonly Limits[]): Rendering {
  if (limits.length === 0) return rendering;
  const refused = [...rendering.refused];
  const resources = rendering.resources.filter(({ body, file, line, namespace }) => {
    const { identity } = refOf(body);
    const placed = { ...identity, namespace: namespace ?? identity.namespace };
    const message = refusalOf(limits, placed) ?? refusalOfSetting(limits, placed);
    if (message) refused.push({ file, line, message });
    return !message;
  });
  const settings = Object.entries(rendering.settings).filter(
    ([key]) => !refusalOf(limits, parseIdentityKey(key)),
  );
  return { ...rendering, resources, refused, settings: Object.fromEntries(settings) };
}

function refusalOf(limits: readonly Limits[], identity: Identity): string | undefined {
  const limit = limits.find(({ definesIn }) => !allows(definesIn, named(identity.namespace)));
  if (!limit) return refusalOfObject(limits, identity);
  const where = limit.definesIn?.length ? `only in namespace ${limit.definesIn.join(", ")}` : "none";
  return `${describeIdentity(identity)} is rendered under ${limit.name}, which may define ${where}. Move it to an app with more rights.`;
}

function refusalOfSetting(limits: readonly Limits[], identity: Identity): string | undefined {
  const limit =
    settingKinds.includes(identity.kind) &&
    limits.find(
      ({ namespaces, serviceAccount, definesIn }) => serviceAccount || !(definesIn || isOpen(namespaces)),
    );
  if (!limit) return undefined;
  return `${describeIdentity(identity)} is rendered under ${limit.name}, but would be a setting for all apps. Move it to an app with more rights.`;
}
