import { z } from "zod";
import type { JsonMap, JsonPath } from "../../../model/json.ts";
import { FieldError } from "../field-error.ts";
import { AnyMap, readFields, StringEntries, withoutNulls } from "../fields.ts";

/** What an ApplicationSet's `pullRequest` generator says. */
export interface RequestGenerator {
  path: JsonPath;
  /** Absent for a GitLab project that is given by its id. */
  repository: string | undefined;
  label: string | undefined;
  base: string | undefined;
  everySeconds: number | undefined;
  values: [string, string][];
  template: JsonMap | undefined;
}

/** The forge is asked with the credentials and the authority under `repositories`, and not with these. */
const access = {
  api: z.string().optional(),
  tokenRef: AnyMap.optional(),
  appSecretName: z.string().optional(),
  insecure: z.boolean().optional(),
  caRef: AnyMap.optional(),
  labels: z.array(z.string()).max(1, "can have one label. Keep one.").optional(),
};
const Repository = z.strictObject({ ...access, owner: z.string(), repo: z.string() });
const Project = z.strictObject({
  ...access,
  project: z.string(),
  pullRequestState: z
    .literal("opened", "can only be opened, since a preview ends with its request.")
    .optional(),
});

const unsupported = (problem: string) => z.never(problem).optional();
const otherForge = unsupported("is not supported. Only github, gitlab and gitea are.");
const otherFilter = unsupported("is not supported. Choose requests by a label.");

const Filter = z.strictObject({
  targetBranchMatch: z
    .string()
    .regex(/^\^?[\w/-]+\$?$/, "must name one branch, such as ^main$.")
    .optional(),
  branchMatch: otherFilter,
  titleMatch: otherFilter,
});

const PullRequest = z.strictObject({
  github: Repository.optional(),
  gitea: Repository.optional(),
  gitlab: Project.optional(),
  bitbucket: otherForge,
  bitbucketServer: otherForge,
  azuredevops: otherForge,
  filters: z.array(Filter).max(1, "can have one filter. Keep one.").optional(),
  requeueAfterSeconds: z.int().optional(),
  // A forge that lacks the repository removes no preview, whatever this says.
  continueOnRepoNotFoundError: z.boolean().optional(),
  values: StringEntries,
  template: AnyMap.optional(),
});

/** Nothing unless that is all of a set's `generators`. */
export function readRequestGenerator([entry, ...others]: readonly JsonMap[]): RequestGenerator | undefined {
  const { pullRequest, ...beside } = withoutNulls(entry ?? {});
  if (pullRequest === undefined || others.length > 0 || Object.keys(beside).length > 0) return undefined;
  const path = ["spec", "generators", 0, "pullRequest"];
  const fields = readFields(PullRequest, pullRequest, path);
  const { github, gitea, gitlab, filters, requeueAfterSeconds, values, template } = fields;
  const [forge, other] = [github, gitea, gitlab].filter((one) => one !== undefined);
  if (!forge || other) throw new FieldError(path, "needs exactly one of: github, gitlab, gitea.");
  const site = (forge.api || (gitlab ? "https://gitlab.com" : "https://github.com"))
    .replace(/(?:\/api\/v\d)?\/*$/, "")
    .replace(/^https:\/\/api\.(?=github\.com$|.*\.ghe\.com$)/, "https://");
  const name = "project" in forge ? forge.project : `${forge.owner}/${forge.repo}`;
  return {
    ...{ path, values, template },
    repository: /^\d+$/.test(name) ? undefined : `${site}/${name}.git`,
    label: forge.labels?.[0],
    base: filters?.[0]?.targetBranchMatch?.replace(/[$^]/g, ""),
    everySeconds: requeueAfterSeconds,
  };
}
