import { isOwnLocation } from "../../apps/own-source.ts";
import type { ProviderConfig } from "../../config/discover.ts";
import type { Trigger } from "../../model/deploy.ts";
import { sourceFacts } from "../../model/spec/source.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import { isTriggeredBy } from "../../model/spec/triggers.ts";
import type { Contents } from "../../pipeline/catalogue/merge.ts";
import type { Pushes, Served } from "../../pipeline/catalogue/requests.ts";
import { wouldRefuse } from "../../pipeline/gates/gates.ts";
import { historyOf, type Lane, laneName } from "../../pipeline/lanes/lane.ts";
import { isDeleted, lastAttempt } from "../../pipeline/lanes/releases.ts";
import type { Pipeline } from "../../pipeline/pipeline.ts";
import { Automatic, type Queued } from "../../pipeline/requests/automatic.ts";
import type { AutomaticRequest } from "../../pipeline/requests/automatic-request.ts";
import type { Blobs } from "../../store/blobs.ts";
import { dependenciesFirst, sourcesOf } from "../followers.ts";

export const discoveryTrigger: Trigger = { kind: "poll", by: "discovery" };

/** What has happened since a server last acted on the provider. */
export interface News {
  last: Served | undefined;
  revision: string;
  pushes: Pushes | undefined;
}

/** Deploys the provider's apps that are new, have another definition, or whose source has moved. Dependencies go first. */
export async function deployChanged(
  pipeline: Pipeline,
  provider: ProviderConfig,
  contents: Contents,
  { last, revision, pushes }: News,
): Promise<Queued[]> {
  const { backend, config } = pipeline;
  const specs = dependenciesFirst(contents.apps).filter(
    (spec) => spec.provider === provider.name && spec.cluster && isTriggeredBy(spec, "push"),
  );
  const lanes = await backend.lanes.readAll(specs.map(laneName), { withHistory: true });
  const requests = specs.flatMap((spec, at): AutomaticRequest[] => {
    const lane = lanes[at];
    if (!lane) return [];
    if (pushes?.lanes.has(lane.name)) return [{ spec }];
    const since =
      contents.entries.get(spec.app)?.listings.find((one) => one.specs.includes(spec))?.since ?? 0;
    // After Redis has lost its data all apps look new, and those that were deleted must stay so.
    const isNew = last?.readAt !== undefined && since > last.readAt;
    if (spec.barred || (isDeleted(lane) && !isNew)) return [];
    if (wouldRefuse({ kind: "deploy", trigger: discoveryTrigger, spec }, lane) && !isNew) return [];
    const hasMoved =
      revision !== last?.revision &&
      sourcesOf(spec).some((source) => isOwnLocation(provider, sourceFacts(source).location));
    return isNew || hasMoved || isUnfinished(lane, spec, backend.store.blobs) ? [{ spec, isNew }] : [];
  });
  return requests.length > 0
    ? new Automatic(backend, config).deploy(requests, pushes?.trigger ?? discoveryTrigger)
    : [];
}

/**
 * A failure that changed nothing may have lacked only another app's CRD or Secret, and repositories rely on being tried
 * again. Flux does so for a Kustomization however far it got.
 */
function isUnfinished(lane: Lane, spec: AppSpec, blobs: Blobs): boolean {
  const [tried, [newest], id] = [lastAttempt(lane), historyOf(lane), blobs.idOfJson(spec)];
  // What an approver has rejected would only be refused again.
  if (newest?.refused?.gate === "approval" && newest.spec === id) return false;
  if (tried?.spec !== id) return true;
  return tried.state === "failed" && (tried.effect !== "changed" || spec.replaces?.kind === "Kustomization");
}
