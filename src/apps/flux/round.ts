import { describeIdentity, type Identity } from "../../model/identity.ts";
import type { Nest } from "../nested/nesting.ts";
import type { Survey } from "../provider.ts";
import { accountFor, confinementOf } from "./confinement.ts";
import { ancestorsOf, type Draft } from "./draft.ts";
import { translateHelmRelease } from "./helm-release.ts";
import { type Bootstrap, type Lockdown, lockdownOf } from "./installation.ts";
import type { Translated } from "./keys.ts";
import { type KustomizationParts, translateKustomization } from "./kustomization.ts";
import { type Declared, Fault, orFault } from "./resources/declared.ts";
import { appName, Fleet } from "./resources/fleet.ts";
import { referencesOf } from "./resources/references.ts";
import type { Root } from "./root.ts";
import { Sources } from "./sources.ts";
import { suspendedAmong } from "./suspension.ts";
import { unsetRule, variablesOf } from "./variables.ts";
import { barredIfVerified } from "./verify.ts";

/** All that one round of discovery knows. */
export interface Round {
  nest: Nest;
  root: Root;
  fleet: Fleet;
  sources: Sources;
  lockdown: Lockdown;
  /** By app, the outer ones first. */
  drafts: ReadonlyMap<string, Draft>;
}

export async function translateRound(
  survey: Survey,
  nest: Nest,
  root: Root,
  bootstrap: Bootstrap,
): Promise<Round> {
  const { provider } = survey;
  const fleet = new Fleet(nest.resources, provider.unverified);
  const sources = new Sources(provider, fleet, root.source);
  const parts = { provider, sources, unset: unsetRule(fleet, bootstrap.version) };
  const lockdown = lockdownOf(fleet, bootstrap, root.resource.namespace);
  const drafts = new Map<string, Draft>();
  const pending = new Map(fleet.all("Kustomization", "HelmRelease").map((one) => [appName(one), one]));
  // A parent is drafted first, wherever the nest lists it, or its limits would be missed.
  const draftOf = (name: string): Draft | undefined => {
    const resource = pending.get(name);
    if (!resource) return drafts.get(name);
    pending.delete(name);
    const parent = resource === root.resource ? undefined : draftOf(resource.rendered.within.at(-1) ?? "");
    const account = accountFor(resource, parent, lockdown);
    const place = { name, resource, parent, account, references: referencesOf(resource, fleet) };
    const outcome = confinementOf(place, lockdown) ?? orFault(() => translate(resource, parts));
    drafts.set(name, { ...place, outcome: barredIfVerified({ ...place, outcome }) });
    return drafts.get(name);
  };
  pending.set(appName(root.resource), root.resource);
  for (const name of [appName(root.resource), ...pending.keys()]) draftOf(name);
  const round = { nest, root, fleet, sources, lockdown, drafts };
  refuseGuesses(round, survey);
  await addVariables(round, survey);
  const suspended = suspendedAmong(drafts);
  for (const draft of drafts.values()) draft.isSuspended = suspended.has(draft.name);
  return round;
}

function translate(resource: Declared, parts: KustomizationParts): Translated {
  return resource.kind === "HelmRelease"
    ? translateHelmRelease(resource, parts.sources)
    : translateKustomization(resource, parts);
}

/** A git source stands for the discovered repository only if nothing that is still unread could define it. */
function refuseGuesses({ nest, fleet, drafts }: Round, { repository }: Survey): void {
  const guesses = ({ outcome }: Draft): string[] => (outcome instanceof Fault ? [] : outcome.guesses);
  const guessers = [...drafts.values()].filter((draft) => guesses(draft).length > 0);
  if (guessers.length === 0) return;
  const unread =
    [...drafts.values()].find(
      (draft) =>
        draft.resource.kind === "Kustomization" &&
        !nest.renderingOf(draft.name) &&
        [draft, ...ancestorsOf(draft)].every((one) => guesses(one).length === 0),
    )?.resource ?? fleet.foreign.find(({ kind }) => kind === "ResourceSet");
  const directories = new Set(repository.directories);
  for (const draft of guessers) {
    if (draft.outcome instanceof Fault) continue;
    const { path = ".", compose } = draft.outcome.keys.source ?? {};
    const doubt = unread
      ? `${describeIdentity(unread)}, which cannot be read, may define it`
      : path === "." && !compose && !isAllRead(nest, drafts)
        ? "an app that cannot be read may define it"
        : !compose && path !== "." && !directories.has(path) && `the discovered repository has no ${path}`;
    if (doubt)
      draft.outcome = draft.resource.fault(
        ["spec"],
        `no app renders its source, ${guesses(draft)[0]?.replace("/", " ")}, and ${doubt}.`,
      );
  }
}

/** Charts seldom define sources, so they count only where a wrong guess would deploy the whole repository. */
function isAllRead(nest: Nest, drafts: Round["drafts"]): boolean {
  return [...drafts.values()].every(
    ({ name, resource }) => resource.kind !== "HelmRelease" || nest.renderingOf(name),
  );
}

async function addVariables({ nest, drafts }: Round, { provider }: Survey): Promise<void> {
  const hasCluster = provider.namesCluster;
  await Promise.all(
    [...drafts.values()].map(async (draft) => {
      const substitute = draft.outcome instanceof Fault ? undefined : draft.outcome.install.substitute;
      if (!substitute?.from) return;
      const comesLater = (app: string): boolean => {
        const supplier = drafts.get(app);
        return !!supplier && [supplier, ...ancestorsOf(supplier)].includes(draft);
      };
      draft.variables = await variablesOf(substitute, {
        nest,
        namespace: draft.resource.namespace,
        hasCluster,
        comesLater,
      });
    }),
  );
  for (const draft of drafts.values()) {
    const lacks = draft.parent && lackOf(draft.parent, drafts);
    if (!lacks || draft.outcome instanceof Fault) continue;
    draft.outcome = draft.resource.fault(
      [],
      `its variables come from ${describeIdentity(lacks)}, which is not in git. Give discover.${provider.name} a cluster to read it from.`,
    );
  }
}

/** A ConfigMap or Secret that an app was searched without, or one of those that supply its variables was. */
function lackOf(draft: Draft, drafts: Round["drafts"]): Identity | undefined {
  const reached = new Set<Draft | undefined>([draft]);
  for (const one of reached) {
    if (one?.variables?.lacks) return one.variables.lacks;
    for (const supplier of one?.variables?.suppliers ?? []) reached.add(drafts.get(supplier));
  }
  return undefined;
}
