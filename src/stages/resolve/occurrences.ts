import { findPlaceholders } from "../../formats/images/placeholders.ts";
import { PermanentError } from "../../model/errors.ts";
import { describeIdentity } from "../../model/identity.ts";
import {
  type ImageReference,
  parseImageReference,
  parseRepository,
  type Repository,
} from "../../model/image-reference.ts";
import type { ImageSite, KubeObject } from "../../model/object.ts";
import type { ImageRule } from "../../model/spec/spec.ts";
import { parseTagPolicy, type TagPolicy } from "../../model/tags/policy.ts";

/** What a placeholder or a rule asks of a registry. */
export interface TagQuery {
  repository: Repository;
  policy: TagPolicy;
  pinDigest: boolean;
}

/** One image in one object: a container's image, or one placeholder in a string. */
export interface Occurrence {
  object: KubeObject;
  site: ImageSite;
  /** The part of the site's value that it fills. */
  start: number;
  end: number;
  /** Its name as the source spells it. All of the text, if that is no image reference. */
  image: string;
  reference: ImageReference | undefined;
  /** What the source says: the container's image, or the placeholder's image and filter. */
  source: string;
  /** Absent for a plain image, which stays as it is unless something overrides it. */
  query: TagQuery | undefined;
}

type PolicyOf = (terms: Pick<ImageRule, "filter" | "range">) => TagPolicy;

export function findOccurrences(objects: readonly KubeObject[], rules: readonly ImageRule[]): Occurrence[] {
  const policies = new Map<string, TagPolicy>();
  const policyOf: PolicyOf = ({ filter, range }) => {
    const key = JSON.stringify([filter, range]);
    const policy = policies.get(key) ?? parseTagPolicy({ filter, range });
    policies.set(key, policy);
    return policy;
  };
  const ruleFor = new Map(rules.map((rule) => [repositoryKey(rule.image), rule]));

  const inSite = (object: KubeObject, site: ImageSite): Occurrence[] => {
    const placeholders = blaming({ object, site }, () => findPlaceholders(site.value));
    if (placeholders.length === 0) return [containerImage(object, site, ruleFor, policyOf)];
    return placeholders.map(({ start, end, image, filter }) =>
      blaming({ object, site, image }, () => {
        const repository = parseRepository(image);
        if (!repository)
          throw new PermanentError("a placeholder must name a repository, with no tag or digest.");
        const query = { repository, policy: policyOf({ filter }), pinDigest: false };
        const reference = { name: image, repository, tag: undefined, digest: undefined };
        return { object, site, start, end, image, reference, source: `${image} ${filter}`, query };
      }),
    );
  };
  return objects.flatMap((object) => object.images.flatMap((site) => inSite(object, site)));
}

function containerImage(
  object: KubeObject,
  site: ImageSite,
  ruleFor: ReadonlyMap<string, ImageRule>,
  policyOf: PolicyOf,
): Occurrence {
  const reference = parseImageReference(site.value);
  const image = reference?.name ?? site.value;
  const rule = reference && ruleFor.get(reference.repository.id);
  const query = rule && {
    repository: reference.repository,
    policy: blaming({ object, site, image }, () => policyOf(rule)),
    pinDigest: rule.pinDigest,
  };
  return { object, site, start: 0, end: site.value.length, image, reference, source: site.value, query };
}

/** Equal for all spellings of one repository. Text that is no image, such as `$IMAGE`, equals only itself. */
export function repositoryKey(image: string): string {
  return parseImageReference(image)?.repository.id ?? image;
}

/** Where it stands, in the terms of a fixed image's scopes. */
export function scopeOf({ object: { identity }, site }: Occurrence): {
  namespace: string;
  deployment: string;
  container: string;
} {
  return {
    namespace: identity.namespace,
    deployment: `${identity.kind}/${identity.name}`,
    container: site.container,
  };
}

type Place = Pick<Occurrence, "object" | "site"> & { image?: string };

/** `Deployment shop/web, container app, image nginx`. */
export function describePlace({ object, site, image }: Place): string {
  const isContainer = site.container !== "" && site.path.at(-1) === "image";
  const steps = site.path.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`));
  const field = isContainer ? `container ${site.container}` : `field ${steps.join("").slice(1)}`;
  return [describeIdentity(object.identity), field, image && `image ${image}`].filter(Boolean).join(", ");
}

function blaming<T>(place: Place, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof PermanentError)) throw error;
    throw new PermanentError(`${describePlace(place)}: ${error.message}`);
  }
}
