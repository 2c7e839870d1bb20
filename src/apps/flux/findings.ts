import type { Keys } from "../../config/app/lay-over.ts";
import { isMap, parseJson, stringifyJson } from "../../model/json.ts";
import { SecretMask } from "../../model/secret-mask.ts";
import type { Limits } from "../../model/team.ts";
import type { FoundProblem } from "../findings.ts";
import type { NestingApp, Translation } from "../nested/nesting.ts";
import { limitsOfDraft } from "./confinement.ts";
import { ancestorsOf, type Draft } from "./draft.ts";
import { type AppKeys, durationKey, type InstallKeys, type Translated, unlessEmpty } from "./keys.ts";
import { type Declared, Fault } from "./resources/declared.ts";
import type { Round } from "./round.ts";
import { unverifiedOf } from "./verify.ts";

/** A problem stands at its app's resource here, which is how nesting knows what the app came out of. */
export function toTranslation(round: Round): Translation {
  return {
    apps: [...round.drafts.values()].flatMap((draft) =>
      draft.outcome instanceof Fault
        ? []
        : [{ ...toApp(draft, draft.outcome), limits: limitsOfDraft(draft, round) }],
    ),
    problems: faultsOf(round).map(({ name, resource, fault, bars, limits }) => ({
      ...toProblem(fault, resource),
      app: name,
      bars,
      limits,
    })),
  };
}

/** A suspension bars as a limit does, since the app's last good definition may still deploy unasked. */
export function faultsOf(round: Round): (Draft & { fault: Fault; bars: boolean; limits: Limits[] })[] {
  return [...round.drafts.values()].flatMap((draft) =>
    draft.outcome instanceof Fault
      ? [
          {
            ...draft,
            fault: draft.outcome,
            bars: draft.outcome.bars || !!draft.isSuspended,
            limits: limitsOfDraft(draft, round),
          },
        ]
      : [],
  );
}

/** A resource that makes apps or objects, and that is neither translated nor applied. */
export function foreignFault(resource: Declared): Fault {
  return resource.fault(
    [],
    "Towline neither runs nor applies it. Put what it makes in git, or leave it out.",
  );
}

export function toProblem(
  { message, bars, resource }: Fault,
  { rendered: { file, line } }: Declared,
): FoundProblem {
  return { file, line, message: new SecretMask(resource.rendered.secrets).hide(message), bars };
}

function toApp(draft: Draft, translated: Translated): NestingApp {
  const { name, resource, variables } = draft;
  const { kind, namespace, rendered } = resource;
  const ancestors = ancestorsOf(draft);
  const keysWith = (substitute: InstallKeys["substitute"]): Keys =>
    withoutUndefined({
      namespace,
      source: translated.keys.source,
      installs: [{ ...translated.install, substitute }],
      ...translated.keys,
      ...triggerKeys(draft, translated),
      // Flux prunes all that an app has, if it renders nothing.
      allowEmpty: true,
      images: draft.images?.rules,
      dependsOn: unlessEmpty(draft.dependsOn),
      replaces: { kind: kind === "HelmRelease" ? kind : "Kustomization", namespace, name: resource.name },
    });
  const secrets = [...rendered.secrets, ...(variables?.secrets ?? []), ...translated.secrets];
  return {
    name,
    origin: { kind, namespace, name: resource.name, file: rendered.file },
    line: rendered.line,
    keys: keysWith(variables?.deployed ?? translated.install.substitute),
    searchedAs: variables && { keys: keysWith(variables.searched), secrets },
    secrets,
    within: ancestors.map((one) => one.name).toReversed(),
    unverified: unverifiedOf(draft),
    isRoot: !draft.parent,
    keepsObjects:
      translated.keepsObjects || resource.mark("prune") === "disabled" || ancestors.some(keepsChildren),
  };
}

/** Flux deletes an app's objects only when its resource is deleted, which such a Kustomization may never do. */
function keepsChildren({ outcome, resource }: Draft): boolean {
  return (
    outcome instanceof Fault ||
    outcome.keepsObjects ||
    outcome.keys.prune === false ||
    resource.mark("prune") === "disabled"
  );
}

function triggerKeys(draft: Draft, { everyMs }: Translated): Pick<AppKeys, "triggers" | "poll" | "drift"> {
  if (draft.resource.at("spec", "suspend")) return { triggers: [], drift: undefined };
  if (draft.isSuspended) return { triggers: [] };
  return {
    poll: { source: durationKey(everyMs), images: draft.images && durationKey(draft.images.everyMs) },
  };
}

function withoutUndefined(keys: AppKeys): Keys {
  const plain = parseJson(stringifyJson(keys));
  return isMap(plain) ? plain : {};
}
