import { expect, test } from "vitest";
import { loadBundle } from "../../../../src/formats/olm/bundle.ts";
import { serviceName } from "../../../../src/stages/render/bundle/names.ts";
import { bundleObjects } from "../../../../src/stages/render/bundle/objects.ts";
import { bundleFileSet, conversion, crd, modes, type Parts, webhook } from "../../../formats/olm/bundles.ts";

function render(parts: Parts = {}, watched: string[] = [], namespace = "ops") {
  const documents = bundleObjects(loadBundle(bundleFileSet(parts), "."), { namespace, watched });
  const all = documents.map(({ value }) => JSON.parse(JSON.stringify(value)));
  return (kind: string) => all.filter((object) => object.kind === kind);
}

const get = (resource: string) => ({ apiGroups: [""], resources: [resource], verbs: ["get"] });
const subjects = [{ kind: "ServiceAccount", name: "operator", namespace: "ops" }];
const injected = { "cert-manager.io/inject-ca-from": "ops/manager-service-cert" };
const service = { name: "manager-service", namespace: "ops", port: 443 };

test("watching all namespaces makes every permission cluster-wide, and lets the operator find namespaces", () => {
  const of = render();
  const namespaces = { ...get("namespaces"), verbs: ["get", "list", "watch"] };
  expect(of("ClusterRole").map(({ rules }) => rules)).toEqual([
    [get("nodes")],
    [get("configmaps"), namespaces],
  ]);
  expect(of("ClusterRoleBinding")).toMatchObject(
    of("ClusterRole").map(({ metadata }) => ({
      metadata,
      roleRef: { kind: "ClusterRole", ...metadata },
      subjects,
    })),
  );
  expect(of("ServiceAccount")).toMatchObject([{ metadata: { name: "operator", namespace: "ops" } }]);
  for (const kind of ["Role", "ClusterServiceVersion", "Service", "Certificate"])
    expect(of(kind)).toEqual([]);
});

test.each([[["ops"]], [["shop"]], [["shop", "ops"]]])(
  "watching %j grants permissions only there",
  (watched) => {
    const of = render({}, watched);
    expect(of("Role")).toMatchObject(
      watched.map((namespace) => ({ metadata: { namespace }, rules: [get("configmaps")] })),
    );
    expect(of("RoleBinding")).toMatchObject(
      watched.map((namespace) => ({ metadata: { namespace }, subjects })),
    );
    expect(of("ClusterRole")).toMatchObject([{ rules: [get("nodes")] }]);
    expect(of("Deployment")[0].spec.template.metadata.annotations["olm.targetNamespaces"]).toBe(
      watched.join(","),
    );
  },
);

test("a role has OLM's name: its permission's SHA-224 in base 36, within 63 characters", () => {
  expect(render()("ClusterRole")[0].metadata.name).toBe(
    "example.v1.0.0-oper-z33trhn2m03w6jdbwl3ipz275246c8nvorlr6sdfepl",
  );
});

test("a Service's name is valid however long its deployment's is", () => {
  expect(serviceName("a.b")).toBe("a-b-service");
  for (const length of [55, 56, 57, 200]) expect(serviceName("a".repeat(length))).toHaveLength(63);
});

test.each([
  [[], "AllNamespaces", "OwnNamespace"],
  [["ops"], "OwnNamespace", "SingleNamespace"],
  [["shop"], "SingleNamespace", "OwnNamespace"],
  [["a", "b"], "MultiNamespace", "AllNamespaces"],
  [["a", "ops"], "OwnNamespace", "MultiNamespace"],
])("watching %j needs %s, and the refusal lists %s", (watched, needed, supported) => {
  expect(() => render({ spec: { installModes: modes(supported) } }, watched)).toThrow(
    new RegExp(`does not support the install mode ${needed}, .* It supports: ${supported} \\(`),
  );
});

test("pods get the annotations and properties of the bundle, and where they run", () => {
  const [own, filed] = [1, 2].map((value) => ({ type: "custom", value }));
  const annotations = {
    support: "us",
    "olm.targetNamespaces": "stale",
    "olm.properties": JSON.stringify([own]),
  };
  const [deployment] = render({
    annotations,
    files: { "metadata/properties.yaml": { properties: [filed] } },
  })("Deployment");
  expect(deployment.metadata).toEqual({ name: "manager", namespace: "ops", labels: { app: "manager" } });
  expect(deployment.spec.revisionHistoryLimit).toBe(1);
  expect(deployment.spec.template.metadata.annotations).toEqual({
    support: "us",
    "olm.properties": JSON.stringify([own, filed]),
    "olm.targetNamespaces": "",
    "olm.operatorNamespace": "ops",
  });
});

test("bundled objects move to the install's namespace unchanged, and a ServiceAccount keeps its pull secrets", () => {
  const metadata = { name: "operator", namespace: "placeholder" };
  const script = { apiVersion: "v1", kind: "ConfigMap", metadata, data: { run: `echo $\{HOME} $1 $(a)$` } };
  const account = {
    apiVersion: "v1",
    kind: "ServiceAccount",
    metadata,
    imagePullSecrets: [{ name: "pull" }],
  };
  const of = render({ files: { "manifests/a.yaml": script, "manifests/b.yaml": account } });
  for (const object of [script, account]) {
    expect(of(object.kind)).toEqual([{ ...object, metadata: { ...metadata, namespace: "ops" } }]);
  }
});

test("a hook annotation that is left from a chart does not keep an object from being installed", () => {
  const metadata = { ...crd().metadata, annotations: { "helm.sh/hook": "crd-install", a: "b" } };
  const of = render({ files: { "manifests/widgets.yaml": { ...crd(), metadata } } });
  expect(of("CustomResourceDefinition").map(({ metadata }) => metadata.annotations)).toEqual([{ a: "b" }]);
});

test("webhooks get their configurations, one Service and one certificate", () => {
  const mutating = webhook("Mutating", "example.com", { reinvocationPolicy: "IfNeeded", timeoutSeconds: 3 });
  const validating = webhook("Validating", "example.com", {
    generateName: "v.example.com-",
    failurePolicy: "Ignore",
  });
  const of = render({ spec: { webhookdefinitions: [mutating, validating] } }, ["shop"]);
  const shared = {
    clientConfig: { service: { ...service, path: "/check" } },
    rules: mutating.rules,
    admissionReviewVersions: ["v1"],
    sideEffects: "None",
    namespaceSelector: {
      matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "In", values: ["shop"] }],
    },
  };
  const [configuration] = of("MutatingWebhookConfiguration");
  expect(configuration.metadata).toEqual({ name: "mutating.example.com", annotations: injected });
  expect(configuration.webhooks).toEqual([
    { ...shared, name: "mutating.example.com", reinvocationPolicy: "IfNeeded", timeoutSeconds: 3 },
  ]);
  expect(of("ValidatingWebhookConfiguration")[0].webhooks).toEqual([
    { ...shared, name: "v.example.com", failurePolicy: "Ignore" },
  ]);
  expect(of("Service").map(({ spec }) => spec)).toEqual([
    { selector: { app: "manager" }, ports: [{ name: "443", port: 443, targetPort: 9443 }] },
  ]);
  const host = "manager-service.ops";
  expect(of("Certificate")).toMatchObject([
    {
      metadata: { name: "manager-service-cert" },
      spec: {
        secretName: "manager-service-cert",
        commonName: host,
        dnsNames: [host, `${host}.svc`, `${host}.svc.cluster.local`],
        issuerRef: { name: of("Issuer")[0].metadata.name },
      },
    },
  ]);
});

const hooked = { webhookdefinitions: [webhook("Mutating", "example.com")] };

test("a certificate has no common name where cert-manager would refuse its length", () => {
  expect(render({ spec: hooked }, [], "n".repeat(49))("Certificate")[0].spec).not.toHaveProperty(
    "commonName",
  );
});

test("the certificate displaces the volumes that the bundle mounts in its place", () => {
  const data = { name: "data", mountPath: "/data" };
  const volumeMounts = [{ name: "own", mountPath: "/tmp/k8s-webhook-server/serving-certs" }, data];
  const pod = {
    containers: [{ name: "a", volumeMounts }],
    volumes: [{ name: "own" }, { name: "data" }, { name: "webhook-cert" }],
  };
  const { containers, volumes } = render({ spec: hooked, pod })("Deployment")[0].spec.template.spec;
  expect(containers[0].volumeMounts).toEqual([
    data,
    { name: "webhook-cert", mountPath: "/tmp/k8s-webhook-server/serving-certs" },
    { name: "apiservice-cert", mountPath: "/apiserver.local.config/certificates" },
  ]);
  const secret = (stem: string) => ({
    secretName: "manager-service-cert",
    items: [
      { key: "tls.crt", path: `${stem}.crt` },
      { key: "tls.key", path: `${stem}.key` },
    ],
  });
  expect(volumes).toEqual([
    { name: "data" },
    { name: "webhook-cert", secret: secret("tls") },
    { name: "apiservice-cert", secret: secret("apiserver") },
  ]);
});

test("a conversion webhook is written into its CRD", () => {
  const [definition] = render({ spec: { webhookdefinitions: [conversion("example.com")] } })(
    "CustomResourceDefinition",
  );
  expect(definition.metadata.annotations).toEqual(injected);
  expect(definition.spec.conversion).toEqual({
    strategy: "Webhook",
    webhook: { clientConfig: { service: { ...service, path: "/" } }, conversionReviewVersions: ["v1"] },
  });
});

test("an API service is registered once for its kinds, with a Service, a certificate and delegated authentication", () => {
  const owned = ["Meter", "Gauge"].map((kind) => ({
    group: "a.io",
    version: "v1",
    kind,
    deploymentName: "manager",
    containerPort: 6443,
  }));
  const of = render({ spec: { apiservicedefinitions: { owned } } }, ["ops"]);
  expect(of("APIService")).toMatchObject([
    {
      metadata: { name: "v1.a.io", annotations: injected },
      spec: { group: "a.io", version: "v1", service: { ...service, port: 6443 } },
    },
  ]);
  expect(of("Service")).toMatchObject([{ spec: { ports: [{ port: 6443, targetPort: 6443 }] } }]);
  expect(of("Certificate")).toHaveLength(1);
  expect(of("Deployment")[0].spec.template.spec.volumes).toHaveLength(2);
  expect(of("ClusterRoleBinding").at(-1)).toMatchObject({
    roleRef: { name: "system:auth-delegator" },
    subjects,
  });
  expect(of("RoleBinding").at(-1)).toMatchObject({
    metadata: { namespace: "kube-system" },
    roleRef: { name: "extension-apiserver-authentication-reader" },
    subjects,
  });
});
