import type { FileSet } from "../../model/file-set.ts";
import { describeIdentity } from "../../model/identity.ts";
import { type JsonMap, valueAt } from "../../model/json.ts";
import { type Bundle, isCsv, readBundle } from "./bundle.ts";
import { currentCrdVersion, formerCrdVersion, isCrd } from "./crd.ts";
import type { Csv, Webhook } from "./csv.ts";
import { bundleKinds } from "./object-kinds.ts";
import { Problems } from "./problems.ts";
import { parseRange, parseVersion, rangeRule } from "./version-range.ts";

export interface Validation {
  /** Absent without a ClusterServiceVersion, and incomplete if there are problems. */
  bundle: Bundle | undefined;
  /** Where the bundle breaks the rules of its format. */
  problems: string[];
  /** Why a bundle that keeps those rules still cannot be installed. */
  obstacles: string[];
}

export function validateBundle(files: FileSet, directory: string): Validation {
  const [problems, obstacles] = [new Problems(), new Problems()];
  const bundle = readBundle(files, directory, problems);
  if (bundle) {
    const { csv } = bundle;
    for (const message of [...checkVersions(csv), ...checkDeployments(csv), ...checkWebhooks(csv)]) {
      problems.report(csv.place, message);
    }
    checkObjects(bundle, problems);
    findObstacles(bundle, obstacles);
  }
  return { bundle, problems: problems.messages, obstacles: obstacles.messages };
}

function* checkVersions({ version, skipRange }: Csv): Generator<string> {
  if (version && !parseVersion(version)) {
    yield `spec.version is ${JSON.stringify(version)}. It must be a semantic version, such as 1.2.0.`;
  }
  if (skipRange && !parseRange(skipRange)) {
    yield `the annotation olm.skipRange is ${JSON.stringify(skipRange)}. It must be ${rangeRule}.`;
  }
}

function* checkDeployments({ deployments, webhooks, apiServices, unread }: Csv): Generator<string> {
  if (unread.has("install")) return;
  const names = deployments.map(({ name }) => name);
  yield* checkNames("deployment", names);
  const served = [
    ...webhooks.map((webhook) => ({ ...webhook, what: `the webhook ${webhook.generateName}` })),
    ...apiServices.owned.map((api) => ({ ...api, what: `the API service ${api.version}.${api.group}` })),
  ];
  for (const { what, deploymentName } of served) {
    if (names.includes(deploymentName)) continue;
    yield `${what} has the deploymentName ${JSON.stringify(deploymentName)}, which spec.install does not define.`;
  }
}

function* checkWebhooks(csv: Csv): Generator<string> {
  const { webhooks, installModes, unread } = csv;
  for (const type of new Set(webhooks.map(({ type }) => type))) {
    yield* checkNames(
      type,
      webhooks.flatMap((webhook) => (webhook.type === type ? webhook.generateName : [])),
    );
  }
  for (const { generateName } of webhooks.filter(interceptsTooMuch)) {
    yield `the webhook ${generateName} intercepts every API group, OLM's, or webhook configurations, so a fault in it could lock the cluster. Narrow its rules.`;
  }
  const conversions = webhooks.filter(({ type }) => type === "ConversionWebhook");
  if (conversions.length > 0 && installModes.some((mode) => mode !== "AllNamespaces")) {
    yield "a conversion webhook serves the whole cluster, so AllNamespaces must be the only supported install mode.";
  }
  const converted = conversions.flatMap(({ conversionCRDs }) => conversionCRDs);
  for (const name of repeated(converted)) yield `${name} has more than one conversion webhook.`;
  if (unread.has("customresourcedefinitions")) return;
  for (const name of new Set(converted)) {
    if (csv.crds.owned.some(({ plural, group }) => name === `${plural}.${group}`)) continue;
    yield `a conversion webhook names ${name}, which spec.customresourcedefinitions.owned does not list.`;
  }
}

function interceptsTooMuch({ type, rules }: Webhook): boolean {
  const has = (rule: JsonMap, key: string, pattern: RegExp): boolean =>
    [rule[key]].flat().some((word) => typeof word === "string" && pattern.test(word));
  return (
    type !== "ConversionWebhook" &&
    rules.some(
      (rule) =>
        has(rule, "apiGroups", /^(?:\*|olm\.operatorframework\.io)$/) ||
        (has(rule, "apiGroups", /^admissionregistration\.k8s\.io$/) &&
          has(rule, "resources", /^(?:\*|(?:mutating|validating)webhookconfigurations?)$/i)),
    )
  );
}

function* checkNames(what: string, names: readonly string[]): Generator<string> {
  for (const name of repeated(names)) yield `more than one ${what} is named ${JSON.stringify(name)}.`;
  for (const name of new Set(names)) {
    if (name.length <= 253 && name.split(".").every((part) => /^[a-z0-9](?:[-a-z0-9]*[a-z0-9])?$/.test(part)))
      continue;
    yield `the ${what} name ${JSON.stringify(name)} is not valid. Use lower-case letters, digits, "-" and ".".`;
  }
}

function checkObjects({ objects, csv }: Bundle, problems: Problems): void {
  const converted = csv.webhooks.flatMap(({ conversionCRDs }) => conversionCRDs);
  const seen = new Map<string, string>();
  for (const object of objects.filter((object) => !isCsv(object))) {
    const { identity, origin, body } = object;
    const what = describeIdentity({ ...identity, namespace: "" });
    if (!bundleKinds.has(identity.kind)) {
      problems.report(origin, `${what} is of a kind that OLM does not allow in a bundle.`);
    }
    if (seen.has(what)) problems.report(origin, `${what} is in ${seen.get(what)} already.`);
    else seen.set(what, origin.file);
    if (
      isCrd(object) &&
      converted.includes(identity.name) &&
      valueAt(body, ["spec", "preserveUnknownFields"])
    ) {
      problems.report(origin, "spec.preserveUnknownFields must be false for a conversion webhook.");
    }
  }
}

function findObstacles({ objects, csv }: Bundle, obstacles: Problems): void {
  for (const { apiVersion, identity, origin } of objects.filter(isCrd)) {
    if (apiVersion !== formerCrdVersion) continue;
    obstacles.report(
      origin,
      `the CustomResourceDefinition ${identity.name} is ${apiVersion}, which Kubernetes 1.22 removed. Use a release of the bundle with ${currentCrdVersion}.`,
    );
  }
  if (csv.strategy !== "deployment" && !csv.unread.has("install")) {
    obstacles.report(
      csv.place,
      'spec.install.strategy is not "deployment", the only one that can be installed.',
    );
  }
  if (csv.installModes.length === 0 && !csv.unread.has("installModes")) {
    obstacles.report(csv.place, "spec.installModes supports no install mode.");
  }
}

function repeated(names: readonly string[]): Set<string> {
  return new Set(names.filter((name, index) => names.indexOf(name) !== index));
}
