import fc from "fast-check";
import { beforeAll, describe, expect, it } from "vitest";
import type { Cluster } from "../../src/kube/cluster.ts";
import {
  ApiError,
  immutableFields,
  isConflict,
  isKindNotServed,
  isNamespaceMissing,
} from "../../src/kube/errors.ts";
import { objectRef, refOf } from "../../src/kube/wire.ts";
import { PermanentError } from "../../src/model/errors.ts";
import { identityKey } from "../../src/model/identity.ts";
import { type JsonMap, stringAt } from "../../src/model/json.ts";
import {
  audit,
  createNamespace,
  eventually,
  limitedKubeconfig,
  sandbox,
  uniqueName,
} from "../support/index.ts";
import { configMap, connect, deployment, failureOf } from "./support.ts";

const manager = "test";
const admin = () => connect(sandbox().kubeconfig);
let namespace: string;
beforeAll(async () => {
  namespace = await createNamespace();
});

function named(apiVersion: string, kind: string, rest: JsonMap) {
  return { apiVersion, kind, metadata: { namespace, name: uniqueName() }, ...rest };
}

async function defineThing(cluster: Cluster, group: string, served: string[]) {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = ["v1", "v2"].map((name) => ({
    name,
    served: served.includes(name),
    storage: name === "v1",
    schema,
  }));
  const definition = {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `things.${group}` },
    spec: { group, scope: "Namespaced", names: { kind: "Thing", plural: "things" }, versions },
  };
  await cluster.apply(definition, { manager });
  const observer = await admin();
  await eventually(async () => {
    const { kinds } = await observer.facts();
    expect(kinds.filter((kind) => kind.group === group).map(({ version }) => version)).toEqual(served);
  });
}

describe("writing", () => {
  it("tells a create from an update, and a dry-run writes nothing", async () => {
    const cluster = await admin();
    const body = configMap(namespace, "first", { a: "1" });
    expect(await cluster.apply(body, { manager, dryRun: true })).toMatchObject({ created: true });
    expect(await cluster.get(refOf(body))).toBeUndefined();
    expect(await cluster.apply(body, { manager })).toMatchObject({ created: true, body });
    const forced = await cluster.apply(
      { ...body, data: { a: "2" } },
      { manager: "other", metadataOnly: true },
    );
    expect(forced).toEqual({
      created: false,
      body: { apiVersion: "v1", kind: "ConfigMap", metadata: expect.anything() },
    });
    expect(await cluster.get(refOf(body))).toMatchObject({ data: { a: "2" } });
  });

  it("stores any text unchanged", async () => {
    const cluster = await admin();
    const tricky = [..."\0\t\r\n\x1b\x7f\x80\x85\x90\x9f\xa0\u2028\u2029\ufeff\ufffd\ufffe\uffff /\\\"'#:😀"];
    const unit = fc.oneof(fc.constantFrom(...tricky), fc.string({ unit: "binary", maxLength: 1 }));
    const texts = [...tricky, ...fc.sample(fc.string({ unit }), { seed: 1, numRuns: 300 })];
    const data = Object.fromEntries(texts.map((text, index) => [`k${index}`, text]));
    expect((await cluster.apply(configMap(namespace, "texts", data), { manager })).body.data).toEqual(data);
  });

  it("keeps a 64-bit integer", async () => {
    const cluster = await admin();
    const group = `${uniqueName()}.example.com`;
    await defineThing(cluster, group, ["v1"]);
    const thing = named(`${group}/v1`, "Thing", { spec: { id: 9007199254740993n } });
    await cluster.apply(thing, { manager });
    expect((await cluster.get(refOf(thing)))?.spec).toEqual({ id: 9007199254740993n });
  });

  it("creates with a generated name, patches both ways and deletes on a precondition", async () => {
    const cluster = await admin();
    const body = await cluster.create(
      { ...configMap("", ""), metadata: { namespace, generateName: "x-" } },
      { manager },
    );
    const ref = refOf(body);
    await cluster.patch(ref, { data: { a: "1", b: "2" } }, { manager });
    expect((await cluster.patch(ref, [{ op: "remove", path: "/data/a" }], { manager })).data).toEqual({
      b: "2",
    });
    expect(isConflict(await failureOf(cluster.delete(ref, { preconditions: { uid: "other" } })))).toBe(true);
    expect(await cluster.delete(ref, { dryRun: true })).toBe(true);
    expect(await cluster.delete(ref, { preconditions: { uid: stringAt(body, ["metadata", "uid"]) } })).toBe(
      true,
    );
    expect(await cluster.delete(ref)).toBe(false);
  });

  it("hands on the server's warnings", async () => {
    const warnings: string[] = [];
    const body = named("v1", "Service", {
      spec: { type: "ExternalName", externalName: "a.test", externalIPs: ["192.0.2.1"] },
    });
    await (await admin()).apply(body, { manager, dryRun: true, onWarning: (text) => warnings.push(text) });
    expect(warnings).toContainEqual(expect.stringContaining('spec.type is "ExternalName"'));
  });

  it("keeps a name from addressing anything else", async () => {
    const cluster = await admin();
    for (const name of ["", "..", "first/status", "a%2Fb"]) {
      await expect(cluster.delete(objectRef("v1", "ConfigMap", namespace, name))).rejects.toThrow(
        /cannot be/,
      );
    }
    const role = {
      ...named("rbac.authorization.k8s.io/v1", "Role", {}),
      metadata: { namespace, name: "a:b ?c#é" },
    };
    await cluster.apply(role, { manager });
    expect(await cluster.get(refOf(role))).toMatchObject(role);
  });
});

describe("a refusal", () => {
  const refusal = async (body: JsonMap) => failureOf((await admin()).apply(body, { manager }));
  const podSpec = (container: JsonMap) => ({ containers: [{ name: "a", image: "a", ...container }] });

  it.each<[string, () => JsonMap]>([
    ["an unknown field", () => named("v1", "ConfigMap", { dta: {} })],
    ["a wrong type", () => named("v1", "ConfigMap", { data: { a: 1 } })],
    ["bad base64", () => named("v1", "Secret", { data: { a: "not base64!" } })],
    [
      "a bad quantity",
      () => named("v1", "Pod", { spec: podSpec({ resources: { limits: { cpu: "lots" } } }) }),
    ],
    [
      "a number out of range",
      () => named("v1", "Pod", { spec: podSpec({ ports: [{ containerPort: 1.5 }] }) }),
    ],
    [
      "a repeated list key",
      () => named("v1", "Pod", { spec: podSpec({ env: [{ name: "A" }, { name: "A" }] }) }),
    ],
    ["a label that is a number", () => configMap(namespace, "x", {}, { labels: { a: 1 } })],
    ["too much data", () => named("v1", "ConfigMap", { data: { a: "x".repeat(3_500_000) } })],
  ])("of %s is permanent, and names the object and the cluster", async (_, build) => {
    const body = build();
    const error = await refusal(body);
    expect(error).toBeInstanceOf(ApiError);
    expect(error.message).toMatch(new RegExp(`^${body.kind} ${namespace}/.*cluster test`, "s"));
  });

  it("tells a missing namespace from a missing kind", async () => {
    const errors = [
      await refusal(configMap(uniqueName(), "a")),
      await refusal(named("none.test/v1", "None", {})),
    ];
    expect(errors.map(isNamespaceMissing)).toEqual([true, false]);
    expect(errors.map(isKindNotServed)).toEqual([false, true]);
  });

  it("is a conflict when the object has changed, gone or been replaced", async () => {
    await (await admin()).apply(configMap(namespace, "fenced"), { manager });
    for (const [name, metadata] of [
      ["fenced", { resourceVersion: "1" }],
      ["fenced", { uid: "other" }],
      ["gone", { uid: "other" }],
    ] as const) {
      const error = await refusal(configMap(namespace, name, { a: "1" }, metadata));
      expect([isConflict(error), immutableFields(error)]).toEqual([true, []]);
    }
  });

  it("names the immutable fields, and none for an object that is invalid", async () => {
    const cluster = await admin();
    const rbac = "rbac.authorization.k8s.io";
    const { spec } = deployment(namespace, "a");
    const ports = [{ port: 80 }];
    const claim = (mode: string) => ({
      spec: { accessModes: [mode], resources: { requests: { storage: "1Gi" } } },
    });
    const job = (image: string) => ({
      spec: { suspend: true, template: { spec: { restartPolicy: "Never", ...podSpec({ image }) } } },
    });
    const binding = (name: string) => ({ roleRef: { apiGroup: rbac, kind: "Role", name } });
    const changes: [string, string, JsonMap, JsonMap, string[]][] = [
      [
        "apps/v1",
        "Deployment",
        { spec },
        { spec: deployment(namespace, "a", {}, "b").spec },
        ["spec.selector"],
      ],
      ["apps/v1", "StatefulSet", { spec }, { spec: { ...spec, serviceName: "b" } }, ["spec"]],
      ["batch/v1", "Job", job("a"), job("b"), ["spec.template"]],
      ["v1", "ConfigMap", { immutable: true }, { immutable: true, data: { a: "1" } }, ["data"]],
      ["v1", "Secret", {}, { type: "example.com/other" }, ["type"]],
      ["v1", "Service", { spec: { ports } }, { spec: { ports, clusterIP: "None" } }, ["spec.clusterIPs[0]"]],
      ["v1", "PersistentVolumeClaim", claim("ReadWriteOnce"), claim("ReadWriteMany"), ["spec"]],
      ["v1", "Pod", { spec: podSpec({}) }, { spec: podSpec({ args: ["b"] }) }, ["spec"]],
      [`${rbac}/v1`, "RoleBinding", binding("a"), binding("b"), ["roleRef"]],
      ["v1", "Service", { spec: { ports } }, { spec: { ports: [] } }, []],
      [
        "v1",
        "Service",
        { spec: { ports } },
        { spec: { ports, selector: { a: "b: field is immutable" } } },
        [],
      ],
      [
        "apps/v1",
        "Deployment",
        { spec },
        { spec: deployment(namespace, "a", { replicas: -1 }, "b").spec },
        [],
      ],
    ];
    await eventually(async () =>
      expect(await cluster.get(objectRef("v1", "ServiceAccount", namespace, "default"))).toBeDefined(),
    );
    for (const [apiVersion, kind, before, after, fields] of changes) {
      const body = named(apiVersion, kind, {});
      await cluster.apply({ ...body, ...before }, { manager });
      const error = await failureOf(cluster.apply({ ...body, ...after }, { manager }));
      expect.soft(error).toBeInstanceOf(PermanentError);
      expect.soft(immutableFields(error), error.message).toEqual(fields);
    }
  });
});

describe("discovery", () => {
  it("shares one round of requests among callers, and revalidates by ETag", async () => {
    const { kubeconfig, user } = await limitedKubeconfig(namespace);
    const cluster = await connect(kubeconfig);
    const facts = await cluster.facts();
    expect(facts.version).toMatch(/^v1\./);
    expect(facts.kinds).toContainEqual({
      group: "apps",
      version: "v1",
      kind: "Deployment",
      namespaced: true,
    });
    const log = await audit({ user });
    await Promise.all(Array.from({ length: 20 }, () => cluster.facts()));
    await cluster.resource("apps/v1", "Deployment");
    const requests = await log.requests();
    expect(requests.map(({ uri }) => uri).sort()).toEqual(["/api", "/apis", "/version"]);
    expect(requests.find(({ uri }) => uri === "/api")?.code).toBe(304);
  });

  it("finds a new kind, and an object whose version is served no more", async () => {
    const cluster = await admin();
    const group = `${uniqueName()}.example.com`;
    const thing = named(`${group}/v1`, "Thing", {});
    expect(await cluster.resource(`${group}/v1`, "Thing")).toBeUndefined();
    expect(await cluster.readMany([refOf(thing)])).toEqual(new Map());
    await defineThing(cluster, group, ["v1"]);
    await cluster.apply(thing, { manager });
    await defineThing(cluster, group, ["v2"]);
    expect(await cluster.get(refOf(thing))).toMatchObject({ apiVersion: `${group}/v2` });
    expect(await cluster.delete(refOf(thing))).toBe(true);
  });
});

describe("reading in bulk", () => {
  const names = (count: number) => Array.from({ length: count }, (_, index) => `map-${100 + index}`);
  let crowded: string;

  async function read(wanted: string[], verbs: string[]) {
    const { kubeconfig, user } = await limitedKubeconfig(crowded, [
      { apiGroups: [""], resources: ["*"], verbs },
    ]);
    const cluster = await connect(kubeconfig);
    const refs = [...wanted, "absent"].map((name) => objectRef("v1", "ConfigMap", crowded, name));
    await eventually(() => cluster.get(objectRef("v1", "ConfigMap", crowded, "absent")));
    const log = await audit({ user, namespace: crowded });
    const live = await cluster.readMany(refs, { metadataOnly: true });
    expect([...live.keys()]).toEqual(refs.slice(0, -1).map(({ identity }) => identityKey(identity)));
    expect([...live.values()].map(refOf)).toEqual(refs.slice(0, -1));
    return (await log.requests()).map(({ verb }) => verb);
  }

  beforeAll(async () => {
    crowded = await createNamespace();
  });

  it("lists with selectors, and page by page", async () => {
    const cluster = await admin();
    const labelled = names(510).map((name, index) =>
      configMap(crowded, name, {}, { labels: { odd: `${index % 2}` } }),
    );
    await Promise.all(labelled.map((body) => cluster.apply(body, { manager })));
    const collection = { apiVersion: "v1", kind: "ConfigMap", namespace: crowded };
    expect(await cluster.list(collection, { labelSelector: "odd in (1)" })).toHaveLength(255);
    expect(await cluster.list(collection, { metadataOnly: true })).toHaveLength(510);
    expect(await cluster.list(collection, { limit: 7 })).toHaveLength(7);
    expect(await cluster.list(collection, { fieldSelector: "metadata.name=map-101" })).toMatchObject([
      { kind: "ConfigMap", metadata: { name: "map-101" } },
    ]);
  });

  it("takes one list for many objects", async () => {
    expect(await read(names(60), ["get", "list"])).toEqual(["list"]);
  });

  it("reads only a first page of a crowded namespace", async () => {
    expect(await read(names(510).slice(-5), ["get", "list"])).toEqual(["list", ...Array(6).fill("get")]);
  });

  it("does without the right to list", async () => {
    expect(await read(names(9), ["get"])).toEqual(["list", ...Array(10).fill("get")]);
  });
});
