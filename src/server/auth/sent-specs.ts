import type { z } from "zod";
import type { DeployRequest } from "../../api/client.ts";
import type { Config } from "../../config/config.ts";
import { type LocalRead, localReads } from "../../config/local-reads.ts";
import { AppName, Namespace, PlaceName } from "../../config/schema/names.ts";
import { parseGitUrl } from "../../formats/git-url.ts";
import { messageOf } from "../../model/errors.ts";
import { hasRole } from "../../model/grants.ts";
import { defaultKind, fetches, kinds } from "../../model/kinds.ts";
import { mapPlainSources, plainSources } from "../../model/spec/plain-sources.ts";
import type { PlainSource, Source, SourceOf } from "../../model/spec/source.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import { UploadPath } from "../../model/uploads.ts";
import { HttpError } from "../errors.ts";
import type { Principal } from "./principal.ts";

interface Known extends Pick<Config, "clusters"> {
  /** The app's specs in the catalogue. */
  listed: readonly AppSpec[] | undefined;
}

/** What a source must pass when it comes in a request, and not from the server's config. */
interface SentSourceRules<S> {
  /** Refuses one that no config could give. What it would read on a machine is for `localReads` to say. */
  check(source: S, field: string): void;
  /** Marks one that fetch would otherwise trust as local. */
  mark(source: S): S;
}

type PlainKind = PlainSource["kind"];

const sentSources: { [K in PlainKind]: SentSourceRules<SourceOf<K>> } = {
  git: {
    check({ url }, field) {
      try {
        parseGitUrl(url);
      } catch (error) {
        refuse(field, messageOf(error));
      }
    },
    mark: (source) => source,
  },
  dir: { check() {}, mark: (source) => ({ ...source, uploaded: true }) },
  oci: { check() {}, mark: (source) => source },
  inline: {
    check({ files }, field) {
      for (const name of Object.keys(files)) checkName(UploadPath, name, `${field}.files`);
    },
    mark: (source) => source,
  },
};

function rulesFor<K extends PlainKind>(kind: K): SentSourceRules<SourceOf<K>> {
  return sentSources[kind];
}

/** Refuses specs that would have the server or a worker read its own machine, or that no config could give. */
export function checkSentSpecs(request: DeployRequest, principal: Principal, known: Known): void {
  for (const [at, spec] of (request.specs ?? []).entries()) {
    const field = `specs.${at}`;
    checkName(AppName, spec.app, `${field}.app`);
    checkName(PlaceName, spec.target, `${field}.target`);
    checkName(Namespace.optional(), spec.namespace, `${field}.namespace`);
    if (!request.offline) checkCluster(spec, principal, known, `${field}.cluster`);
    const elsewhere = spec.replaces?.cluster;
    if (elsewhere && elsewhere !== spec.cluster && !mayUse(principal, spec.app, elsewhere))
      refuse(`${field}.replaces.cluster`, `${principal.name} is no admin for that cluster.`);
    if (spec.provider !== undefined) refuse(`${field}.provider`, "only discovery can set it.");
    if (spec.preview) refuse(`${field}.preview`, "only a pull request can set it.");
    // The pipeline would fill such a spec in from an earlier deploy, whose source may be a directory.
    if (spec.installs.length === 0 && fetches(kinds[request.kind ?? defaultKind])) {
      refuse(`${field}.installs`, "must list at least one install.");
    }
    for (const read of localReads(spec)) checkLocalRead(read, request, field);
    for (const { source, field: inner } of plainSources(spec))
      rulesFor(source.kind).check(source, `${field}.${inner}`);
    for (const [index, install] of spec.installs.entries()) {
      checkName(AppName, install.name, `${field}.installs.${index}.name`);
      checkName(Namespace.optional(), install.namespace, `${field}.installs.${index}.namespace`);
    }
  }
}

/** Tells fetch that the specs' directories came from elsewhere, so that their files reach nothing on a worker. */
export function markUploads(specs: AppSpec[] | undefined): AppSpec[] | undefined {
  const mark = <T extends { source?: Source | undefined }>(holder: T): T =>
    holder.source
      ? { ...holder, source: mapPlainSources(holder.source, (one) => rulesFor(one.kind).mark(one)) }
      : holder;
  return specs?.map((spec) => mark({ ...spec, installs: spec.installs.map(mark) }));
}

function refuse(field: string, problem: string): never {
  throw new HttpError(400, `${field}: ${problem}`, field);
}

function checkName(schema: z.ZodType, name: string | undefined, field: string): void {
  const [issue] = schema.safeParse(name).error?.issues ?? [];
  if (issue) refuse(field, issue.message);
}

/** A cluster that the config does not give to a target counts as a target of its own name. */
function mayUse(principal: Principal, app: string, cluster: string): boolean {
  return hasRole(principal, "admin", { app, target: cluster });
}

function checkCluster(
  { app, target, cluster, remote }: AppSpec,
  principal: Principal,
  known: Known,
  field: string,
): void {
  // Or a token for staging could call any cluster its staging.
  const isAsConfigured = known.listed?.some((spec) => spec.target === target && spec.cluster === cluster);
  if (!isAsConfigured && !mayUse(principal, app, cluster)) {
    throw new HttpError(
      403,
      `${principal.name} is no admin for the cluster ${JSON.stringify(cluster)}.`,
      field,
    );
  }
  if (remote && !mayUse(principal, app, "*")) {
    throw new HttpError(
      403,
      `${principal.name} is an admin for some targets only, and a remote may be any.`,
      field,
    );
  }
  if (!known.clusters.has(cluster))
    refuse(field, `the server's config has no cluster ${JSON.stringify(cluster)}.`);
}

function checkLocalRead(
  { kind, name, field }: LocalRead,
  { directories = {} }: DeployRequest,
  spec: string,
): void {
  if (kind === "dir" && Object.hasOwn(directories, name)) return;
  const at = `${spec}.${field}`;
  if (kind === "git")
    refuse(at, "a request cannot name a repository on a worker's disk. Give an https:// or SSH URL.");
  if (kind === "dir")
    refuse(at, "a request cannot name a directory of the server. Send its files, or name a repository.");
  if (field.endsWith(".verify"))
    refuse(at, "a request cannot take keys from a worker's environment or disk. Send them as text.");
  refuse(
    `${spec}.installs`,
    "a request cannot take valuesFrom a worker's environment or disk. Send the values.",
  );
}
