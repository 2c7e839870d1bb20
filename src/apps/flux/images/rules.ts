import { describePosition } from "../../../model/catalogue.ts";
import { PermanentError } from "../../../model/errors.ts";
import { groupBy } from "../../../model/group-by.ts";
import { describeIdentity } from "../../../model/identity.ts";
import { type ImageReference, parseImageReference } from "../../../model/image-reference.ts";
import { mapsAt, stringifyJson } from "../../../model/json.ts";
import type { Limits } from "../../../model/team.ts";
import { isOwnLocation } from "../../own-source.ts";
import type { Survey } from "../../provider.ts";
import { limitsOnReading } from "../../reading/limits.ts";
import { ancestorsOf, type Draft } from "../draft.ts";
import type { SourceKeys } from "../keys.ts";
import { type Declared, Fault, orFault } from "../resources/declared.ts";
import type { Round } from "../round.ts";
import { originsOf } from "../sources.ts";
import { readAutomation } from "./automations.ts";
import { type Marker, markersIn } from "./markers.ts";
import { type Policy, readPolicy } from "./policies.ts";

/** A file that an app reads. */
interface ReadFile {
  reader: Draft;
  part: SourceKeys;
  file: string;
}

/**
 * Turns each marker that an automation covers into a rule for the app whose containers it ends up in. Gives the faults
 * of automations that cannot be read, for which it is not known what apps they concern.
 */
export async function addImageRules(round: Round, survey: Survey): Promise<Fault[]> {
  const read = round.fleet
    .all("ImageUpdateAutomation")
    .flatMap((resource) => orFault(() => readAutomation(resource, round.sources)) ?? []);
  const automations = read.flatMap((one) => (one instanceof Fault ? [] : [one]));
  const covered = (automations.length > 0 ? filesOf(round.drafts.values(), round) : [])
    .map((one) => ({ ...one, automations: automations.filter(({ covers }) => covers(one.part, one.file)) }))
    .filter((one) => one.automations.length > 0);
  const contents = await readAll(covered, survey);
  const descendants = descendantsIn(round);
  for (const one of covered) {
    const content = contents.get(one);
    for (const marker of content ? markersIn(one.file, content) : []) {
      const resource = round.fleet.find({ kind: "ImagePolicy", ...marker.policy });
      const acting = resource ? one.automations.filter(({ selects }) => selects(resource)) : [];
      if (!resource || acting.length === 0) continue;
      const detours = acting.map(({ detourTo }) => detourTo(one.part));
      const policy =
        (detours.every(Boolean) && detours[0]) ||
        orFault(() => readPolicy(resource, round.sources, survey.config));
      if (policy) follow({ marker, resource, policy }, holdersOf(marker, one.reader, descendants), round);
    }
  }
  await refuseLostRules(round, survey, descendants);
  return read.filter((one) => one instanceof Fault);
}

function filesOf(readers: Iterable<Draft>, { nest }: Round): ReadFile[] {
  return [...readers].flatMap((reader) => {
    const source = reader.outcome instanceof Fault ? undefined : reader.outcome.keys.source;
    const files = nest.renderingOf(reader.name)?.files.filter((file) => /\.ya?ml$/.test(file)) ?? [];
    return files
      .flatMap((file) => (source ? originsOf(source, file) : []))
      .map((one) => ({ reader, ...one }));
  });
}

/**
 * Under Flux, an app whose automation or policy is suspended, broken or gone stays at its tag, which is in git. Here git
 * may have a much older one, so a rule is given up only with its marker.
 */
async function refuseLostRules(
  round: Round,
  survey: Survey,
  descendants: ReadonlyMap<Draft, Draft[]>,
): Promise<void> {
  const { provider } = survey;
  if (provider.app.images) return;
  const { listings } = await survey.listed();
  const lost = new Map(
    [...round.drafts.values()].flatMap((draft) => {
      const kept = new Set(draft.images?.rules.map(({ image }) => repositoryOf(image)));
      const earlier = mapsAt(listings.get(draft.name)?.definition, ["images"]);
      const ids = earlier.map(({ image }) => repositoryOf(String(image))).filter((id) => !kept.has(id));
      const images = imagesOf(draft, round).filter(({ repository }) => ids.includes(repository.id));
      return images.length > 0 ? [[draft, images] as const] : [];
    }),
  );
  const readers = new Set([...lost.keys()].flatMap((draft) => [draft, ...ancestorsOf(draft)]));
  const files = filesOf(readers, round).filter(
    ({ part }) => part.git || isOwnLocation(provider, part.dir ?? part.oci),
  );
  for (const [{ reader, file }, content] of await readAll(files, survey))
    for (const marker of content ? markersIn(file, content) : [])
      for (const draft of holdersOf(marker, reader, descendants)) {
        if (!lost.get(draft)?.some((image) => marks(marker, image))) continue;
        const advice = `no policy is at work on its marker in ${describePosition(marker)} any more, so it would go back to ${marker.version}. Mend or resume the policy and its automation, or remove the marker and write the tag that should run.`;
        setAside(draft, draft.resource.fault([], advice, true));
      }
  for (const draft of lost.keys()) {
    const unread = ancestorsOf(draft).find(({ outcome }) => outcome instanceof Fault);
    if (!unread) continue;
    const advice = `its image markers are not read while ${describeIdentity(unread.resource)} has a problem. Mend that.`;
    setAside(draft, draft.resource.fault([], advice));
  }
}

function repositoryOf(image: string): string | undefined {
  return parseImageReference(image)?.repository.id;
}

function imagesOf({ name }: Draft, { nest }: Round): ImageReference[] {
  return (nest.renderingOf(name)?.images ?? []).flatMap((image) => parseImageReference(image) ?? []);
}

function marks({ version }: Marker, { tag, digest }: ImageReference): boolean {
  return version === tag || version === digest;
}

/** Each repository is asked once for all apps with the same limits, and verified as their deploys would. */
async function readAll(
  covered: readonly ReadFile[],
  survey: Survey,
): Promise<Map<ReadFile, Buffer | undefined>> {
  const { provider, repository, repositories } = survey;
  const limitsOf = (reader: Draft): Limits[] =>
    limitsOnReading(survey, { apps: [reader, ...ancestorsOf(reader)].map(({ name }) => name) });
  const bySource = groupBy(covered, ({ part, reader }) =>
    stringifyJson([{ ...part, path: undefined }, limitsOf(reader)]),
  );
  const contents = new Map<ReadFile, Buffer | undefined>();
  for (const group of bySource.values()) {
    const [first] = group;
    const { git, dir, oci, ref, secret, verify } = first.part;
    const isOwn = isOwnLocation(provider, git ?? dir ?? oci) && ref === provider.source.ref;
    const cluster = (secret || verify) && provider.cluster;
    const keys = {
      source: { git, ...(ref && { ref }), ...(secret && { secret }), ...(verify && { verify }) },
      ...(cluster && { cluster, namespace: first.reader.resource.namespace }),
    };
    try {
      const opened = isOwn ? repository : await repositories.open(keys, limitsOf(first.reader));
      const files = await opened.read([...new Set(group.map(({ file }) => file))]);
      for (const one of group) contents.set(one, files.get(one.file));
    } catch (error) {
      if (!(error instanceof PermanentError)) throw error;
      // Without their rules they would go back to the tags in git.
      for (const { reader } of group)
        setAside(reader, reader.resource.fault([], `its image markers cannot be read: ${error.message}`));
    }
  }
  return contents;
}

function descendantsIn({ drafts }: Round): Map<Draft, Draft[]> {
  const descendants = new Map([...drafts.values()].map((draft): [Draft, Draft[]] => [draft, []]));
  for (const draft of drafts.values())
    for (const ancestor of ancestorsOf(draft)) descendants.get(ancestor)?.push(draft);
  return descendants;
}

/** The apps that a marked value can reach, by the kind of document that it stands in. */
function holdersOf({ kind, name }: Marker, reader: Draft, descendants: ReadonlyMap<Draft, Draft[]>): Draft[] {
  const below = descendants.get(reader) ?? [];
  const ofKind = name
    ? below.filter(({ parent, resource }) => parent === reader && resource.kind === kind)
    : [];
  const exact = ofKind.filter(({ resource }) => resource.name === name);
  // An overlay may have given it a prefix or a suffix.
  const named =
    exact.length > 0 ? exact : ofKind.filter(({ resource }) => resource.name.includes(name ?? ""));
  if (named.length > 0) return named.flatMap((draft) => [draft, ...(descendants.get(draft) ?? [])]);
  const feedsOthers = [
    undefined,
    "Kustomization",
    "Component",
    "HelmRelease",
    "ConfigMap",
    "Secret",
  ].includes(kind);
  return feedsOthers ? [reader, ...below] : [reader];
}

interface Marked {
  marker: Marker;
  resource: Declared;
  policy: Policy | Fault;
}

function follow({ marker, resource, policy }: Marked, holders: readonly Draft[], round: Round): void {
  const isMarked = (image: ImageReference): boolean => marks(marker, image);
  const faultOf = (advice: string): Fault =>
    resource.fault([], `its marker in ${describePosition(marker)} ${advice}`);
  const [first] = holders;
  if (!first) return;
  if (policy instanceof Fault) {
    const users = holders.filter((draft) => imagesOf(draft, round).some(isMarked));
    for (const draft of users.length > 0 ? users : [first]) setAside(draft, policy);
    return;
  }
  const running = holders.map((draft) => ({
    draft,
    images: imagesOf(draft, round).filter(({ repository }) => repository.id === policy.repository.id),
  }));
  const users = running.filter(({ images }) => images.some(isMarked));
  for (const { draft, images } of users) {
    const rules = draft.images?.rules ?? [];
    const rule = {
      image: policy.image,
      filter: policy.filter,
      pinDigest: images.some(({ digest }) => digest) || undefined,
    };
    const other = rules.find(({ image }) => repositoryOf(image) === policy.repository.id);
    if (!images.every(isMarked) || (other && other.filter !== rule.filter))
      setAside(
        draft,
        faultOf(
          `is for only some containers of ${policy.image} in this app, and a rule covers them all. Split the app, or give them one policy.`,
        ),
      );
    else if (!other)
      draft.images = {
        rules: [...rules, rule],
        everyMs: Math.min(policy.everyMs, draft.images?.everyMs ?? Infinity),
      };
  }
  if (users.length > 0 || holders.some(({ name }) => !round.nest.renderingOf(name))) return;
  // An overlay that sets another tag leaves the marker without effect, under Flux too.
  const isOverridden =
    running.some(({ images }) => images.length > 0) &&
    !holders.some(({ resource }) => stringifyJson(resource.at("spec")).includes(marker.version));
  if (!isOverridden)
    setAside(
      first,
      faultOf(
        `is not the tag of a container of ${policy.image}, and Towline follows nothing else. Remove the marker. For a chart, use a range of versions.`,
      ),
    );
}

function setAside(draft: Draft, fault: Fault): void {
  if (!(draft.outcome instanceof Fault)) draft.outcome = fault;
}
