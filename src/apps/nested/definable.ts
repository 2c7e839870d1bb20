import { parseIdentityKey } from "../../inventory/format.ts";
import { refOf } from "../../kube/wire.ts";
import { describeIdentity, type Identity } from "../../model/identity.ts";
import { allows, type Limits, named, refusalOfObject } from "../../model/team.ts";
import type { Rendering } from "./rendering.ts";

/**
 * What an app renders, less what its limits would keep out of the cluster. Its resources are never applied, so no
 * other check meets them, and one in another namespace could define an app with more rights or change another's.
 */
export function definable(rendering: Rendering, limits: readonly Limits[]): Rendering {
  if (limits.length === 0) return rendering;
  const refused = [...rendering.refused];
  const resources = rendering.resources.filter(({ body, file, line, namespace }) => {
    const { identity } = refOf(body);
    const message = refusalOf(limits, { ...identity, namespace: namespace ?? identity.namespace });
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
  return `${describeIdentity(identity)} is outside the namespace of ${limit.name}, under which it is rendered. Move it there, or to an app that runs as Flux's own account.`;
}
