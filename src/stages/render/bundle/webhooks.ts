import type { Csv, Webhook } from "../../../formats/olm/csv.ts";
import { type JsonMap, mapAt, stringAt } from "../../../model/json.ts";
import type { Placement } from "./install-mode.ts";
import { omitEmpty } from "./omit-empty.ts";
import { caInjection, serviceReference } from "./serving.ts";

/** A configuration for each admission webhook, which sees only the watched namespaces. */
export function webhookConfigurations({ webhooks }: Csv, placement: Placement): JsonMap[] {
  return webhooks
    .filter(({ type }) => type !== "ConversionWebhook")
    .map((webhook) => configuration(webhook, placement));
}

function configuration(webhook: Webhook, { namespace, watched }: Placement): JsonMap {
  const mutates = webhook.type === "MutatingAdmissionWebhook";
  const name = webhook.generateName;
  const inWatched = { key: "kubernetes.io/metadata.name", operator: "In", values: [...watched] };
  return {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: mutates ? "MutatingWebhookConfiguration" : "ValidatingWebhookConfiguration",
    metadata: { name, annotations: caInjection(webhook, namespace) },
    webhooks: [
      omitEmpty({
        name,
        clientConfig: {
          service: omitEmpty({ ...serviceReference(webhook, namespace), path: webhook.webhookPath }),
        },
        rules: webhook.rules,
        namespaceSelector: watched.length > 0 ? { matchExpressions: [inWatched] } : undefined,
        objectSelector: webhook.objectSelector,
        admissionReviewVersions: webhook.admissionReviewVersions,
        failurePolicy: webhook.failurePolicy,
        matchPolicy: webhook.matchPolicy,
        reinvocationPolicy: mutates ? webhook.reinvocationPolicy : undefined,
        sideEffects: webhook.sideEffects,
        timeoutSeconds: webhook.timeoutSeconds,
      }),
    ],
  };
}

/** Points a CustomResourceDefinition at its conversion webhook, if it has one. */
export function withConversion(crd: JsonMap, { webhooks }: Csv, namespace: string): JsonMap {
  const name = stringAt(crd, ["metadata", "name"]) ?? "";
  const webhook = webhooks.find(
    ({ type, conversionCRDs }) => type === "ConversionWebhook" && conversionCRDs.includes(name),
  );
  if (!webhook) return crd;
  const annotations = { ...mapAt(crd, ["metadata", "annotations"]), ...caInjection(webhook, namespace) };
  const service = { ...serviceReference(webhook, namespace), path: webhook.webhookPath || "/" };
  return {
    ...crd,
    metadata: { ...mapAt(crd, ["metadata"]), annotations },
    spec: {
      ...mapAt(crd, ["spec"]),
      conversion: {
        strategy: "Webhook",
        webhook: { clientConfig: { service }, conversionReviewVersions: webhook.admissionReviewVersions },
      },
    },
  };
}
