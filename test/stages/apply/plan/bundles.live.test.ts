import { expect, onTestFinished, test } from "vitest";
import { bundleFiles, conversion, crd, modes, type Parts, webhook } from "../../../formats/olm/bundles.ts";
import {
  createNamespace,
  eventually,
  kubectl,
  kubectlApply,
  kubectlGet,
  uniqueName,
} from "../../../support/index.ts";
import { patient, testApp } from "../objects.ts";

/** An app whose bundle has a package and an API group of its own, so that its webhooks see no other test. */
async function operator(keys: Record<string, unknown> = {}) {
  const name = uniqueName("op");
  const app = await testApp({ labels: { test: name }, ...keys }, name);
  const kinds = "mutatingwebhookconfigurations,validatingwebhookconfigurations,crds";
  onTestFinished(
    async () => void (await kubectl(["delete", kinds, `--selector=test=${name}`, "--wait=false"])),
  );
  const files = (parts: Parts = {}) => bundleFiles({ name, ...parts });
  return { ...app, files, group: `${name}.com` };
}

const succeeded = { state: "succeeded" };
const failure = (text: string) => ({ state: "failed", error: { message: expect.stringContaining(text) } });

test("the operator may act in the namespace that it watches, and in no other", async () => {
  const watched = await createNamespace();
  const app = await operator({ ...patient, installs: [{ bundle: { watchNamespaces: [watched] } }] });
  expect(await app.deploy(app.files())).toMatchObject(succeeded);
  const mayRead = (namespace: string) =>
    kubectl([
      "auth",
      "can-i",
      "get",
      "configmaps",
      "-n",
      namespace,
      `--as=system:serviceaccount:${app.name}:operator`,
    ]).catch(({ stdout }) => stdout);
  expect([await mayRead(watched), await mayRead(app.namespace)]).toEqual(["yes", "no"]);

  const again = await app.deploy();
  expect(new Set(again.objects.map(({ action }) => action))).toEqual(new Set(["unchanged"]));
});

test("an upgrade must follow the installed bundle, also from the cache, without Redis and after a rollback", async () => {
  const app = await operator();
  const release = (major: number) =>
    app.files({ version: `${major}.0.0`, spec: { replaces: `${app.name}.v${major - 1}.0.0` } });
  const refusal = (installed: number) =>
    failure(`does not follow the installed ${app.name}.v${installed}.0.0: it replaces`);
  expect(await app.deploy(release(1))).toMatchObject(succeeded);

  const preview = await app.deploy(release(3), { kind: "diff" });
  expect(preview).toMatchObject({
    ...succeeded,
    warnings: [expect.stringContaining("--skip-upgrade-check")],
  });
  expect(await app.deploy()).toMatchObject({
    ...refusal(1),
    objects: [],
    stages: { render: { cached: true } },
  });
  expect(await (await app.wiped()).deploy()).toMatchObject(refusal(1));

  expect(await app.deploy(release(2))).toMatchObject(succeeded);
  expect(await app.deploy(release(1))).toMatchObject(refusal(2));
  expect(await app.deploy({}, { kind: "rollback" })).toMatchObject(succeeded);
  expect(await app.deploy(release(3), { resume: true })).toMatchObject(refusal(1));

  expect(await app.deploy({}, { skipUpgradeCheck: true, resume: true })).toMatchObject(succeeded);
  expect(await app.deploy()).toMatchObject(succeeded);
  app.keys.installs = [{ name: "renamed" }];
  expect(await app.deploy(release(1))).toMatchObject(refusal(3));
});

test("after a failed upgrade, a bundle may follow the old release or the failed one", async () => {
  const app = await operator();
  const broken = app.files({
    version: "2.0.0",
    annotations: { "olm.skipRange": "<2.0.0" },
    pod: { containers: [{ name: "manager", image: "registry.example.com/manager:never-ready" }] },
  });
  const mended = app.files({ version: "2.0.1", spec: { replaces: `${app.name}.v2.0.0` } });
  expect(await app.deploy(app.files())).toMatchObject(succeeded);
  for (const next of [app.files(), mended]) {
    app.keys.wait = { timeout: "100ms" };
    expect(await app.deploy(broken)).toMatchObject(failure("Deployment"));
    app.keys.wait = false;
    expect(await app.deploy(next)).toMatchObject(succeeded);
  }
});

test("a required API must be in the cluster or in the app", async () => {
  const app = await operator({ installs: [{ bundle: {} }] });
  const group = `parts.${app.group}`;
  const dependencies = [
    { type: "olm.gvk", value: { group, version: "v1", kind: "Widget" } },
    { type: "olm.package", value: { packageName: "parts", version: ">=1.0.0" } },
  ];
  const required = [
    { name: `widgets.${group}`, version: "v2", kind: "Widget" },
    { name: "deployments.apps", version: "v1", kind: "Deployment" },
  ];
  const files = app.files({
    spec: { customresourcedefinitions: { required } },
    files: {
      "metadata/dependencies.yaml": { dependencies },
      "parts.yaml": crd(group, {
        versions: ["v1", "v2"].map((name) => ({ ...crd().spec.versions[0], name, storage: name === "v1" })),
      }),
    },
  });
  expect(await app.deploy(files)).toMatchObject(
    failure(`requires Widget (${group}/v2), Widget (${group}/v1), which cluster sandbox`),
  );
  expect(await kubectl(["get", "namespace", app.namespace, "--ignore-not-found"])).toBe("");

  app.keys.installs = [{ bundle: {} }, { name: "parts", manifests: { paths: ["parts.yaml"] } }];
  expect(await app.deploy()).toMatchObject({
    ...succeeded,
    warnings: [expect.stringContaining("olm.package dependencies")],
  });
});

test("a bundle with a v1beta1 CRD fails with the reason", async () => {
  const app = await operator();
  const files = app.files({ files: { "manifests/widgets.yaml": crd(app.group, {}, "v1beta1") } });
  expect(await app.deploy(files)).toMatchObject(failure("v1beta1, which Kubernetes 1.22 removed"));
});

/** cert-manager's API without its controllers. */
async function serveCertManager() {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const definitions = ["Certificate", "Issuer"].map((kind) => {
    const plural = `${kind.toLowerCase()}s`;
    const spec = { names: { kind, plural }, versions: [{ name: "v1", served: true, storage: true, schema }] };
    return { ...crd("cert-manager.io", spec), metadata: { name: `${plural}.cert-manager.io` } };
  });
  const names = definitions.map(({ metadata }) => `crd/${metadata.name}`);
  onTestFinished(async () => void (await kubectl(["delete", ...names])));
  await kubectlApply(...definitions);
  await eventually(() => kubectl(["get", "certificates.cert-manager.io,issuers.cert-manager.io"]));
}

test("webhooks need cert-manager, and then get their Service and certificate", async () => {
  const app = await operator();
  const webhookdefinitions = [
    webhook("Mutating", app.group),
    webhook("Validating", app.group),
    conversion(app.group),
  ];
  const spec = { webhookdefinitions, installModes: modes("AllNamespaces") };
  expect(await app.deploy(app.files({ spec }))).toMatchObject(failure("Install cert-manager first"));

  await serveCertManager();
  expect(await app.deploy()).toMatchObject(succeeded);
  const service = { name: "manager-service", namespace: app.namespace, port: 443 };
  for (const type of ["mutating", "validating"]) {
    const { webhooks } = await kubectlGet(`${type}webhookconfiguration`, `${type}.${app.group}`);
    expect(webhooks).toMatchObject([{ clientConfig: { service } }]);
  }
  expect((await app.get(`crd/widgets.${app.group}`)).spec.conversion.webhook.clientConfig).toMatchObject({
    service,
  });
  expect((await app.get("service/manager-service")).spec.ports).toMatchObject([{ targetPort: 9443 }]);
  expect((await app.get("certificates.cert-manager.io/manager-service-cert")).spec.secretName).toBe(
    "manager-service-cert",
  );

  // Only as a dry run: an APIService that nothing serves would break discovery for the whole cluster.
  const owned = [
    {
      group: `api.${app.group}`,
      version: "v1",
      kind: "Meter",
      deploymentName: "manager",
      containerPort: 6443,
    },
  ];
  const preview = await app.deploy(app.files({ spec: { ...spec, apiservicedefinitions: { owned } } }), {
    kind: "diff",
  });
  expect(preview).toMatchObject({ ...succeeded, warnings: [] });
  const created = preview.objects.filter(({ action }) => action === "created").map(({ kind }) => kind);
  expect(created.sort()).toEqual(["APIService", "ClusterRoleBinding", "RoleBinding"]);
});
