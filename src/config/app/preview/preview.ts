import { hasMark, tagMarks } from "../../../formats/preview-tags.ts";
import { repositoryKey } from "../../../formats/repository-key.ts";
import { describeUnknown } from "../../../formats/unknown-name.ts";
import { mapSourcesOf, plainSources } from "../../../model/spec/plain-sources.ts";
import type { PlainSource, SourceOf } from "../../../model/spec/source.ts";
import type { AppSpec } from "../../../model/spec/spec.ts";
import type { Place } from "../../place.ts";
import type { AppSetting } from "../../schema/app.ts";
import { LabelValue, Namespace } from "../../schema/names.ts";
import type { PreviewSetting } from "../../schema/preview.ts";
import type { TargetSetting } from "../../schema/target.ts";
import { followingOf } from "../pull-requests.ts";
import { disinherit } from "./disinherit.ts";
import { layOverTarget } from "./overrides.ts";

/** The app that previews are of. */
export interface PreviewedApp {
  setting: AppSetting;
  specs: AppSpec[];
  clusters: readonly string[];
  /** The spec of a further target. */
  build(target: TargetSetting, cluster: string): AppSpec;
}

const defaultMax = 10;
const defaultImageTimeoutMs = 30 * 60_000;

/** Gives the template of the app's previews to the spec that they are like. */
export function withPreviewTemplate(app: PreviewedApp, setting: PreviewSetting, place: Place): AppSpec[] {
  const { like: name, only, repository, base, label, ttl, max, url, sources, imageTimeout, ...own } = setting;
  const like = findLike(app, setting, place);
  if (!like) return app.specs;
  const namespace = own.namespace ?? `${like.app.replaceAll(".", "-")}-pr-${tagMarks.number}`;
  checkOwnKeys({ ...own, namespace }, app.clusters, place);
  const laid = layOverTarget(app.setting.targets?.[like.target] ?? {}, { ...own, namespace });
  const built = disinherit(app.build(laid, own.cluster ?? like.cluster), own, like.namespace);
  checkDirectories(built, own, place);
  const followed = findFollowed(built, like, repository, place);
  if (!followed) return app.specs;
  const { label: forkLabel, everyMs } = followingOf(like, app.setting.pullRequests ?? {});
  const previewTemplate = {
    ...{ forkLabel, everyMs },
    ...{ repository: followed.url, base: base ?? followed.ref, label, ttlMs: ttl, url, only },
    max: max ?? defaultMax,
    sources: sources ?? [],
    imageTimeoutMs: imageTimeout ?? defaultImageTimeoutMs,
    spec: pinned(built, followed, place),
  };
  return app.specs.map((spec) => (spec === like ? { ...spec, previewTemplate } : spec));
}

function findLike(
  { specs, setting }: PreviewedApp,
  { like, only }: PreviewSetting,
  place: Place,
): AppSpec | undefined {
  const known = specs.map(({ target }) => target);
  if (only && (setting.targets || specs.length > 1))
    return place.at("only").report("is for an app with one cluster and no targets.");
  if (like === undefined)
    return specs.length > 1 ? place.report(`needs like, with one of: ${known.join(", ")}.`) : specs[0];
  return (
    specs.find(({ target }) => target === like) ??
    place.at("like").report(describeUnknown("target", like, known))
  );
}

function checkOwnKeys(
  { namespace = "", labels = {}, cluster }: TargetSetting,
  clusters: readonly string[],
  place: Place,
): void {
  place.at("namespace").parse(Namespace, namespace.replaceAll(tagMarks.number, "1"));
  if (!hasMark(namespace, ["number", "branch", "slug"]))
    place.at("namespace").report("must differ for each request. Put $(pr.number)$ in it.");
  for (const [key, value] of Object.entries(labels)) place.at("labels", key).parse(LabelValue, value);
  if (cluster !== undefined && !clusters.includes(cluster))
    place.at("cluster").report(describeUnknown("cluster", cluster, clusters));
}

function checkDirectories(spec: AppSpec, own: TargetSetting, place: Place): void {
  const named = [own, ...Object.values(own.installs ?? {})].flatMap(({ source }) =>
    [source, ...Object.values(source?.compose?.parts ?? {})].flatMap((one) =>
      one?.dir ? [place.absolute(one.dir)] : [],
    ),
  );
  for (const { source } of plainSources(spec)) {
    if (source.kind === "dir" && !named.includes(source.dir))
      place.report(
        `would let a request's author read ${source.dir}. If they may, name that source here too.`,
      );
  }
}

type Followed = Pick<SourceOf<"git">, "url" | "ref">;

/** The repository that has the requests, and the branch that the app follows there. */
function findFollowed(
  spec: AppSpec,
  like: AppSpec,
  named: string | undefined,
  place: Place,
): Followed | undefined {
  const url = named ?? gitSourcesOf(spec)[0]?.url;
  if (url === undefined) return place.report("needs a git source, or the repository that has the requests.");
  if (repositoryKey(url) === undefined) return place.at("repository").report("must be a git URL.");
  const source = [spec, like].flatMap(gitSourcesOf).find((one) => isIn(url, one) && !isTagged(one));
  return { url, ref: source?.ref };
}

/** The sources that follow the base branch, or that say so with a tag, are at the request's commit. */
function pinned(spec: AppSpec, { url, ref }: Followed, place: Place): AppSpec {
  return mapSourcesOf(spec, (source): PlainSource => {
    if (source.kind !== "git") return source;
    if (!isIn(url, source)) {
      if (hasMark(source.ref ?? "", ["branch", "slug"]))
        place.report(
          `would let a request's author choose the ref of ${source.url}, which is another repository.`,
        );
      return source;
    }
    const { tags: _, ...atRef } = source;
    return isTagged(source) || source.ref === ref ? { ...atRef, ref: tagMarks.revision } : source;
  });
}

function gitSourcesOf(spec: AppSpec): SourceOf<"git">[] {
  return plainSources(spec).flatMap(({ source }) => (source.kind === "git" ? [source] : []));
}

function isIn(repository: string, { url }: SourceOf<"git">): boolean {
  return repositoryKey(url) === repositoryKey(repository);
}

function isTagged({ ref = "" }: SourceOf<"git">): boolean {
  return hasMark(ref);
}
