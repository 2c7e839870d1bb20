import type { Manifest, SourceDocument } from "../../../formats/manifests/manifest.ts";
import { type Bundle, isCsv } from "../../../formats/olm/bundle.ts";
import { isCrd } from "../../../formats/olm/crd.ts";
import type { Csv } from "../../../formats/olm/csv.ts";
import { bundleKinds } from "../../../formats/olm/object-kinds.ts";
import { type JsonMap, mapAt, stringAt } from "../../../model/json.ts";
import { apiServices } from "./api-services.ts";
import { deployment } from "./deployments.ts";
import { checkInstallMode, type Placement } from "./install-mode.ts";
import { roles, serviceAccounts } from "./rbac.ts";
import { serviceAndCertificate } from "./serving.ts";
import { webhookConfigurations, withConversion } from "./webhooks.ts";

/** The plain objects that a valid bundle stands for. */
export function bundleObjects(bundle: Bundle, placement: Placement): SourceDocument[] {
  const { csv } = bundle;
  const { namespace } = placement;
  checkInstallMode(csv, placement);
  const fromCsv = (value: JsonMap): SourceDocument => ({ value, origin: csv.place });
  // Of two with one name the later stays. So a bundled ServiceAccount keeps its pull secrets, and a bundled
  // Service gives way to the one that the webhooks need.
  const documents = [
    ...serviceAccounts(csv, placement).map(fromCsv),
    ...bundle.objects
      .filter((object) => !isCsv(object))
      .map((object) => ({ value: adapt(object, csv, namespace), origin: object.origin })),
    ...roles(csv, placement).map(fromCsv),
    ...csv.deployments
      .flatMap((entry) => [
        deployment(entry, bundle, placement),
        ...serviceAndCertificate(entry, csv, namespace),
        ...apiServices(entry, csv, namespace),
      ])
      .map(fromCsv),
    ...webhookConfigurations(csv, placement).map(fromCsv),
  ];
  return [...new Map(documents.map((document) => [keyOf(document), document])).values()];
}

function adapt(object: Manifest, csv: Csv, namespace: string): JsonMap {
  const { body, identity } = object;
  if (isCrd(object)) return withConversion(body, csv, namespace);
  return bundleKinds.get(identity.kind)
    ? { ...body, metadata: { ...mapAt(body, ["metadata"]), namespace } }
    : body;
}

function keyOf({ value }: SourceDocument): string {
  return [["kind"], ["metadata", "namespace"], ["metadata", "name"]]
    .map((path) => stringAt(value, path))
    .join("/");
}
