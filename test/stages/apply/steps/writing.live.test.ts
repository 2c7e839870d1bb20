import { describe, expect, it } from "vitest";
import {
  createNamespace,
  eventually,
  kubectl,
  kubectlApply,
  limitedKubeconfig,
} from "../../../support/index.ts";
import { testPipeline } from "../../../support/pipeline.ts";
import {
  actions,
  claim,
  configMap,
  deployment,
  inWave,
  job,
  namespace,
  ofTheApp,
  patient,
  pod,
  secret,
  service,
  testApp,
  things,
} from "../objects.ts";

const shop = (mode = "a") => [
  deployment("web"),
  service("web"),
  configMap("settings", { mode }),
  secret("keys", { key: "tulip-4471" }),
];

describe("writing", () => {
  it("creates the namespace, lists the objects first, and writes configuration before workloads", async () => {
    const app = await testApp(patient);
    const log = await app.audit();
    const deploy = await app.ship(shop());
    expect(Object.values(actions(deploy))).toEqual(["created", "created", "created", "created"]);
    expect(deploy.objects).toContainEqual(expect.objectContaining({ kind: "Deployment", ready: true }));
    const written = (await log.writes()).filter(({ resource }) => resource !== "namespaces");
    const inventory = `towline.${app.name}.sandbox`;
    expect([written[0]?.name, ofTheApp(written).at(-1)?.resource, written.at(-1)?.name]).toEqual([
      inventory,
      "deployments",
      inventory,
    ]);
    const web = await app.get("deployment/web");
    expect(web.metadata.annotations["towline.dev/owner"]).toBe(`${app.namespace}/${app.name}/sandbox`);
    expect(web.spec.template.metadata).toEqual({ labels: { app: "web" } });
  });

  it("sends nothing but reads when nothing changed, and one write for one change or hand edit", async () => {
    const app = await testApp(patient);
    await app.ship(shop());
    const log = await app.audit();
    const sent = async () => (await log.requests()).filter(({ verb }) => verb !== "get" && verb !== "list");
    expect(new Set(Object.values(actions(await app.ship())))).toEqual(new Set(["unchanged"]));
    expect(await sent()).toEqual([]);

    const changed = await app.ship(shop("b"));
    const inventory = { name: `towline.${app.name}.sandbox`, dryRun: false };
    expect(await sent()).toMatchObject([inventory, { name: "settings", dryRun: false }, inventory]);
    expect((await app.pipeline.client.diff(changed.id))[0]?.diff).toContain("+  mode: b");

    await app.kubectl(["patch", "configmap/settings", "-p", '{"data":{"mode":"x","theirs":"1"}}']);
    expect(actions(await app.ship())["ConfigMap/settings"]).toBe("updated");
    expect(ofTheApp(await sent())).toHaveLength(2);
    expect((await app.get("configmap/settings")).data).toEqual({ mode: "b", theirs: "1" });
  });

  it("writes nothing after Redis is wiped, and sees what another installation has changed", async () => {
    const app = await testApp();
    await app.ship(shop());
    const other = await app.wiped();
    const log = await app.audit();
    await other.ship(shop());
    expect(await log.writes()).toEqual([]);
    await other.ship(shop("b"));
    expect(actions(await app.ship(shop()))["ConfigMap/settings"]).toBe("updated");
  });

  it("names every bad object with its origin, and writes none of the good ones", async () => {
    const app = await testApp();
    await app.ship(shop());
    const log = await app.audit();
    const deploy = await app.deploy([
      configMap("settings", { mode: "b" }),
      deployment("web", { spec: { replica: 2 } }),
      service("web", [{ port: 70000 }]),
      { apiVersion: "apps/v9", kind: "Deployment", metadata: { name: "future" } },
    ]);
    expect(deploy).toMatchObject({ state: "failed", stages: { apply: { attempts: 1 } } });
    expect(deploy.error?.message).toContain(
      `Deployment ${app.namespace}/web (objects.yaml:3): .spec.replica: field not declared`,
    );
    expect(deploy.error?.message).toContain(`Service ${app.namespace}/web (objects.yaml:5)`);
    expect(deploy.error?.message).toContain("not served in apps/v9");
    expect(await log.writes()).toEqual([]);
  });

  it("applies a resource with its huge CRD in one deploy, and a field that the CRD gains in the next", async () => {
    const app = await testApp();
    const { name, crd, thing } = things();
    await app.ship([thing("one", { size: 9007199254740993n }), crd({ description: "x".repeat(600_000) })]);
    expect(await app.kubectl(["get", `${name}/one`, "-o=json"])).toContain("9007199254740993");
    await app.ship([thing("one", { size: 1, weight: 2 }), crd({ fields: ["size", "weight"] })]);
    expect((await app.get(`${name}/one`)).spec).toEqual({ size: 1, weight: 2 });
  });

  it.each([true, false])(
    "fails for a CRD whose kind is taken, and again when nothing has changed, with wait: %s",
    async (wait) => {
      const app = await testApp({ wait });
      const original = things().crd();
      await kubectlApply(original);
      await kubectl(["wait", "--for=condition=Established", `crd/${original.metadata.name}`]);
      const rival = {
        ...original,
        metadata: { name: `rivals.${original.spec.group}` },
        spec: { ...original.spec, names: { kind: "Thing", plural: "rivals" } },
      };
      for (const content of [[rival], undefined]) {
        const deploy = await app.deploy(content);
        expect(deploy.state).toBe("failed");
        expect(deploy.error?.message).toContain("its names are taken");
      }
    },
  );

  it("fails for a served CRD until it gives up a short name that is taken", async () => {
    const app = await testApp();
    const { spec, ...type } = things().crd();
    const crd = (kind: string, plural: string, shortNames: string[] = []) => ({
      ...type,
      metadata: { name: `${plural}.${spec.group}` },
      spec: { ...spec, names: { kind, plural, shortNames } },
    });
    const first = crd("Thing", "things", ["th"]);
    await app.ship([first, crd("Rival", "rivals")]);
    for (const content of [[first, crd("Rival", "rivals", ["th"])], undefined])
      expect((await app.deploy(content)).error?.message).toMatch(/its names are taken.*"th"/);
    await app.ship([first, crd("Rival", "rivals", ["rv"])]);
  });

  it("ends the error for a crashing pod with its log, without a Secret's values", async () => {
    const app = await testApp(patient);
    // The sandbox's log is a fixed sentence, so the Secret holds some of its words.
    const { error } = await app.deploy([
      secret("words", { key: "runs no containers" }),
      deployment("web", { tag: "crash-3" }),
    ]);
    expect(error?.message).toMatch(
      /exit code 3.*\nIts log ends:\n {2}Container web of pod .* The sandbox \*\*\*\.$/,
    );
  });

  it("deploys Pods whose ServiceAccount and Namespace are new", async () => {
    const app = await testApp();
    const account = { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "runner" } };
    const deploy = await app.ship([
      pod("a", "1", { serviceAccountName: "runner" }),
      pod("b"),
      account,
      namespace(app.namespace),
    ]);
    expect(Object.values(actions(deploy))).toEqual(["created", "created", "created", "created"]);
  });

  it("works with credentials that are limited to one namespace", async () => {
    const home = await createNamespace();
    const { kubeconfig } = await limitedKubeconfig(home);
    const pipeline = await testPipeline({ config: { clusters: { limited: { kubeconfig } } } });
    const app = await pipeline.app({ cluster: "limited", namespace: home });
    expect((await app.deploy(shop())).error).toBeUndefined();
    expect(actions(await app.deploy(shop().slice(1)))["Deployment/web"]).toBe("pruned");
    expect((await app.deploy(undefined, { kind: "delete" })).error).toBeUndefined();
  });

  it("begins a wave only when the one before is ready, even without waiting for the last", async () => {
    const app = await testApp();
    const later = inWave(1, deployment("web", { tag: "never-ready" }));
    const stuck = await app.submit([later, deployment("db", { tag: "never-ready" })]);
    const waiting = await app.pipeline.until(stuck.id, ({ state }) => state === "waiting");
    expect(waiting.waitingFor).toContain(`Deployment ${app.namespace}/db`);
    expect(await app.get("deployment/web")).toBeNull();
    expect(actions(await app.ship([later, deployment("db")]))).toEqual({
      "Deployment/db": "updated",
      "Deployment/web": "created",
    });
    expect((await app.pipeline.until(stuck.id)).state).toBe("superseded");
  });

  it("waits for an admission webhook that is down, without holding back what may mend it", async () => {
    const app = await testApp(patient);
    await app.ship([configMap("guarded")]);
    const webhook = {
      name: "guard.example.test",
      admissionReviewVersions: ["v1"],
      sideEffects: "None",
      clientConfig: { service: { namespace: app.namespace, name: "absent" } },
      namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": app.namespace } },
      objectSelector: { matchLabels: { guarded: "yes" } },
      rules: [{ apiGroups: [""], apiVersions: ["v1"], resources: ["configmaps"], operations: ["UPDATE"] }],
    };
    const kind = "ValidatingWebhookConfiguration";
    await kubectlApply({
      apiVersion: "admissionregistration.k8s.io/v1",
      kind,
      metadata: { name: app.name },
      webhooks: [webhook],
    });
    const label = ["label", "configmap/guarded", "guarded=yes", "--dry-run=server"];
    await eventually(() => expect(app.kubectl(label)).rejects.toThrow("failed calling webhook"));

    const guarded = { ...configMap("guarded"), metadata: { name: "guarded", labels: { guarded: "yes" } } };
    const { id } = await app.submit([guarded, configMap("fix")]);
    const waiting = await app.pipeline.until(id, ({ state }) => state === "waiting");
    expect(waiting.waitingFor).toContain("admission webhook");
    expect(actions(waiting)).toEqual({ "ConfigMap/fix": "created" });
    await kubectl(["delete", kind, app.name]);
    expect((await app.pipeline.until(id)).state).toBe("succeeded");
  });

  it("retries, then names, a namespace that is being deleted", async () => {
    const app = await testApp();
    await app.ship([{ ...configMap("a"), metadata: { name: "a", finalizers: ["example.test/hold"] } }]);
    await kubectl(["delete", "namespace", app.namespace, "--wait=false"]);
    const deploy = await app.deploy([namespace(app.namespace), configMap("b")]);
    expect(deploy.error?.message).toContain(`Namespace ${app.namespace} is being deleted`);
    expect(deploy.stages.apply?.attempts).toBeGreaterThan(1);
  });

  it("waits until an object that is being deleted is gone, and makes it again", async () => {
    const app = await testApp();
    await app.ship([configMap("a")]);
    await app.kubectl(["patch", "configmap/a", "-p", '{"metadata":{"finalizers":["example.test/hold"]}}']);
    await app.kubectl(["delete", "configmap/a", "--wait=false"]);
    const { id } = await app.submit();
    await app.pipeline.until(id, ({ state }) => state === "waiting");
    await app.kubectl(["patch", "configmap/a", "-p", '{"metadata":{"finalizers":null}}']);
    expect(actions(await app.pipeline.until(id))).toEqual({ "ConfigMap/a": "created" });
  });
});

describe("Secrets", () => {
  it("removes a key that leaves stringData", async () => {
    const app = await testApp();
    await app.ship([secret("keys", { a: "1", b: "2" })]);
    await app.ship([secret("keys", { a: "1" })]);
    expect((await app.get("secret/keys")).data).toEqual({ a: "MQ==" });
  });

  it("shows no value in an error, a log, a diff or the inventory", async () => {
    const app = await testApp();
    const refused = await app.deploy([secret("keys", { pw: "tulip-4471", pin: 7351902846 })]);
    expect(refused.error?.message).toContain("keys: stringData.pin must be a string");
    const keys = secret("keys", { pw: "tulip-4471" });
    const echoed = await app.deploy([keys, service("web", [{ port: 80, protocol: "tulip-4471" }])]);
    expect(echoed.error?.message).toContain('"***"');
    await app.ship([keys]);
    const changed = await app.ship([secret("keys", { pw: "7351902846" })]);
    const diffs = await app.pipeline.client.diff(changed.id);
    expect(diffs).toHaveLength(1);
    const shown = JSON.stringify([
      refused,
      echoed,
      changed,
      diffs,
      app.pipeline.logLines,
      await app.inventory(),
    ]);
    expect(shown).not.toMatch(/tulip-4471|7351902846|7\.351902846|dHVsaXAtNDQ3MQ/);
  });
});

describe("--force", () => {
  it("recreates an object for an immutable field, and only when asked", async () => {
    const app = await testApp();
    await app.ship([deployment("web"), job("seed")]);
    const before = await app.get("deployment/web");
    const next = [deployment("web", { label: "other" }), job("seed", "2")];
    expect((await app.deploy(next)).error?.message).toContain(
      "spec.selector cannot be changed. Deploy with --force to recreate it.",
    );
    expect(actions(await app.ship(next, { force: true }))).toEqual({
      "Deployment/web": "replaced",
      "Job/seed": "replaced",
    });
    expect((await app.get("deployment/web")).metadata.uid).not.toBe(before.metadata.uid);
    const lone = await app.ship([deployment("web"), job("seed", "2")], { force: true });
    expect(actions(lone)["Deployment/web"]).toBe("replaced");
  });

  it("deletes neither a volume claim nor an object whose replacement is invalid", async () => {
    const app = await testApp();
    await app.ship([claim("data"), service("web"), deployment("web")]);
    const log = await app.audit();
    const force = async (...objects: object[]) => (await app.deploy(objects, { force: true })).error?.message;
    expect(await force(claim("data", "4Gi"), service("web"), deployment("web"))).toMatch(
      /PersistentVolumeClaim .*data.*(immutable|less than)/,
    );
    expect(await force(claim("data"), service("web", []), deployment("web"))).toContain(
      "spec.ports: Required value",
    );
    const invalid = deployment("web", { label: "other", spec: { replicas: -1 } });
    expect(await force(claim("data"), service("web"), invalid)).toContain("spec.replicas");
    expect((await log.writes()).filter(({ verb }) => verb === "delete")).toEqual([]);
  });
});

describe("diff and drift", () => {
  it("lists changes, prunes and hooks, and writes nothing", async () => {
    const app = await testApp();
    await app.ship(shop());
    const log = await app.audit();
    const hook = {
      ...job("migrate"),
      metadata: { name: "migrate", annotations: { "helm.sh/hook": "pre-upgrade" } },
    };
    const diff = await app.ship([deployment("web", { tag: "2" }), service("web"), configMap("new"), hook], {
      kind: "diff",
    });
    expect(actions(diff)).toEqual({
      "Deployment/web": "updated",
      "Service/web": "unchanged",
      "ConfigMap/new": "created",
      "ConfigMap/settings": "pruned",
      "Secret/keys": "pruned",
    });
    expect(diff.hooks).toMatchObject([{ name: "migrate", state: "planned" }]);
    const text = (await app.pipeline.client.diff(diff.id)).map(({ diff }) => diff).join("");
    expect(text).toMatch(/^\+.*image: "?web:2/m);
    expect(text).not.toMatch(/tulip|dHVsaXA/);
    expect(await log.writes()).toEqual([]);
  });

  it("works before the namespace and the CRD exist", async () => {
    const app = await testApp();
    const { crd, thing } = things();
    const diff = await app.ship([thing("one"), crd(), configMap("a")], { kind: "diff" });
    expect(Object.values(actions(diff))).toEqual(["created", "created", "created"]);
    expect(await app.pipeline.client.diff(diff.id)).toHaveLength(3);
    expect(await kubectl(["get", "namespace", app.namespace, "--ignore-not-found"])).toBe("");
  });

  it("reports drift, and corrects only that", async () => {
    const app = await testApp(patient);
    await app.ship([...shop(), job("once", "1", { ttlSecondsAfterFinished: 600 })]);
    await app.kubectl(["set", "image", "deployment/web", "web=web:9"]);
    await app.kubectl(["delete", "configmap/settings", "job/once"]);
    await app.kubectl(["label", "service/web", "theirs=1"]);
    const drifted = ({ objects }) =>
      objects.filter(({ action }) => action !== "unchanged").map(({ name }) => name);
    const log = await app.audit();
    expect(drifted(await app.ship(undefined, { kind: "drift" }))).toEqual(["settings", "web"]);
    expect(await log.writes()).toEqual([]);
    await app.ship(undefined, { kind: "correct" });
    expect(ofTheApp(await log.writes()).map(({ name }) => name)).toEqual(["settings", "web"]);
    expect(drifted(await app.ship(undefined, { kind: "drift" }))).toEqual([]);
  });
});
