import fc from "fast-check";

// Random manifests for the differential test. Nothing in them starts a pod.

const pick = (...values) => fc.constantFrom(...values);
const either = (value) => (value instanceof fc.Arbitrary ? value : fc.constant(value));

/** A map with all of `fixed`, and each of `optional` given, null or left out. */
function map(optional: object, fixed: object = {}) {
  const maybe = (value) =>
    fc.oneof(
      { arbitrary: fc.constant(undefined), weight: 4 },
      { arbitrary: fc.constant(null), weight: 1 },
      { arbitrary: either(value), weight: 5 },
    );
  return fc.record({
    ...Object.fromEntries(Object.entries(optional).map(([key, value]) => [key, maybe(value)])),
    ...Object.fromEntries(Object.entries(fixed).map(([key, value]) => [key, either(value)])),
  });
}

/** Some of the items, in any order. */
const some = (items, minLength = 0) =>
  fc.tuple(...items.map(either)).chain((all) => fc.shuffledSubarray(all, { minLength }));

const texts = map({ a: pick("1", "2", ""), "b.example.test": pick("1", "2") });
const selector = { matchLabels: { app: "web" } };
const probe = fc.oneof(
  map({ periodSeconds: 5 }, { httpGet: map({ path: "/up", scheme: "HTTPS" }, { port: 80 }) }),
  map({ timeoutSeconds: 2, httpGet: null }, { tcpSocket: { port: 80 } }),
  map({}, { exec: { command: ["true"] } }),
);
const variable = (name) =>
  fc.oneof(
    map({ value: pick("1", "2", "") }, { name }),
    map({ value: "" }, { name, valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }),
    map({}, { name, valueFrom: { configMapKeyRef: { name: "settings", key: "a" } } }),
  );
const container = (name) =>
  map(
    {
      args: pick([], ["a"], ["b", "a"]),
      env: some([variable("A"), variable("B"), variable("A")]),
      imagePullPolicy: pick("Always", "Never", ""),
      livenessProbe: probe,
      lifecycle: map({ preStop: pick({ exec: { command: ["true"] } }, { sleep: { seconds: 1 } }) }),
      ports: some([
        map({ name: `${name}-http`, protocol: pick("TCP", "") }, { containerPort: 80 }),
        map({ protocol: "UDP" }, { containerPort: 53 }),
      ]),
      resources: map({
        limits: map({ cpu: pick(1, "1500m"), memory: "1024Mi" }),
        requests: map({ cpu: 0.5 }),
      }),
      securityContext: map({ runAsUser: pick(0, 1000), capabilities: map({ drop: pick([], ["ALL"]) }) }),
    },
    { name, image: pick("web:1", "web:2") },
  );
const volume = (name) =>
  fc.oneof(
    map({ emptyDir: map({ medium: "Memory" }) }, { name }),
    map({}, { name, configMap: map({ defaultMode: 256 }, { name: "settings" }) }),
    map({}, { name, secret: { secretName: "keys" } }),
  );
const alias = (hostname) => ({ ip: "192.0.2.1", hostnames: [hostname] });
const template = (fixed = {}) =>
  fc.record({
    metadata: map({ annotations: texts, creationTimestamp: null }, { labels: selector.matchLabels }),
    spec: map(
      {
        affinity: map({ nodeAffinity: {}, podAffinity: {} }),
        automountServiceAccountToken: pick(true, false),
        dnsPolicy: "Default",
        hostAliases: some([alias("a"), { ip: "192.0.2.2", hostnames: ["b"] }]),
        imagePullSecrets: some([{ name: "a" }, { name: "b" }, { name: "a" }, { name: null }]),
        initContainers: some([map({}, { name: "init", image: "init:1" })]),
        nodeSelector: texts,
        securityContext: map({ fsGroup: 1, seccompProfile: { type: "RuntimeDefault" } }),
        serviceAccount: pick(undefined, undefined, "old", "older"),
        serviceAccountName: pick("runner", "other", ""),
        terminationGracePeriodSeconds: pick(2, 5),
        tolerations: some([{ operator: "Exists" }, { key: "a", value: "1" }]),
        volumes: some([volume("one"), volume("two")]),
      },
      { containers: some([container("web"), container("side")], 1), ...fixed },
    ),
  });
const strategy = (other, rollingUpdate) =>
  fc.oneof(
    map({ type: "RollingUpdate", rollingUpdate: map(rollingUpdate) }),
    map({ rollingUpdate: null }, { type: other }),
  );
const servicePorts = some(
  [
    map(
      { targetPort: pick(8080, "http"), protocol: pick("TCP", ""), nodePort: 0 },
      { name: "a", port: pick(80, 81) },
    ),
    map({ protocol: "UDP", appProtocol: "dns" }, { name: "b", port: 53 }),
  ],
  1,
);
const rule = (verb) => ({ apiGroups: [""], resources: ["pods"], verbs: [verb] });
const backend = (port) => ({ service: { name: "web", port } });
const metric = (name) => ({
  type: "Resource",
  resource: { name, target: { type: "Utilization", averageUtilization: 50 } },
});

const object = (properties, more = {}) => ({ type: "object", properties, ...more });
const [text, integer] = [{ type: "string" }, { type: "integer" }];

export function gadgetDefinition(group: string) {
  const item = object({ name: text, size: integer, tls: object({ host: text }) }, { required: ["name"] });
  const spec = object({
    size: integer,
    mode: { ...text, default: "safe" },
    port: { "x-kubernetes-int-or-string": true },
    tags: { type: "array", items: text },
    zones: { type: "array", items: text, "x-kubernetes-list-type": "set" },
    routes: {
      type: "array",
      items: item,
      "x-kubernetes-list-type": "map",
      "x-kubernetes-list-map-keys": ["name"],
    },
    steps: { type: "array", items: item },
    labels: { type: "object", additionalProperties: text },
    backup: object({ target: object({ url: text }), days: integer }),
    cache: object({ size: integer, policy: { ...text, default: "lru" } }),
    values: { type: "object", "x-kubernetes-preserve-unknown-fields": true },
  });
  const version = { name: "v1", served: true, storage: true, schema: { openAPIV3Schema: object({ spec }) } };
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `gadgets.${group}` },
    spec: { group, scope: "Namespaced", names: { kind: "Gadget", plural: "gadgets" }, versions: [version] },
  };
}

const route = (name) => map({ size: pick(1, 2), tls: map({ host: "a" }) }, { name });

/** By `apiVersion kind`, all but an object's type and metadata. */
const kinds = (group: string) => ({
  "v1 ConfigMap": map({ data: texts, binaryData: map({ c: "AA==" }) }),
  "v1 Secret": map({
    data: map({ a: "dHVsaXAtMQ==", c: "" }),
    stringData: map({ a: "tulip-2", b: "tulip-3" }),
    type: "Opaque",
  }),
  "v1 ServiceAccount": map({
    automountServiceAccountToken: false,
    imagePullSecrets: some([{ name: "a" }, { name: "b" }]),
    secrets: some([{ name: "a" }, { name: "b" }, { name: "a" }]),
  }),
  "v1 Service": fc.record({
    spec: fc.oneof(
      map(
        {
          clusterIP: "",
          internalTrafficPolicy: "Local",
          ipFamilyPolicy: pick("PreferDualStack", "SingleStack"),
          selector: texts,
          sessionAffinity: pick("ClientIP", "None"),
          type: pick("ClusterIP", "NodePort"),
        },
        { ports: servicePorts },
      ),
      map(
        { externalTrafficPolicy: "Local", allocateLoadBalancerNodePorts: false },
        { type: "LoadBalancer", ports: servicePorts },
      ),
      map({}, { type: "ExternalName", externalName: "web.example.test" }),
    ),
  }),
  "apps/v1 Deployment": fc.record({
    spec: map(
      {
        minReadySeconds: pick(0, 3),
        strategy: strategy("Recreate", { maxSurge: pick(1, "50%"), maxUnavailable: 1 }),
      },
      { replicas: 0, selector, template: template() },
    ),
  }),
  "apps/v1 StatefulSet": fc.record({
    spec: map(
      {
        updateStrategy: strategy("OnDelete", { partition: 1 }),
        persistentVolumeClaimRetentionPolicy: map({ whenScaled: "Delete" }),
      },
      { replicas: 0, selector, template: template() },
    ),
  }),
  "apps/v1 DaemonSet": fc.record({
    spec: map(
      { updateStrategy: strategy("OnDelete", { maxUnavailable: 2 }) },
      { selector, template: template({ nodeName: "nowhere" }) },
    ),
  }),
  "batch/v1 CronJob": fc.record({
    spec: map(
      { concurrencyPolicy: "Forbid", successfulJobsHistoryLimit: 0 },
      {
        suspend: true,
        schedule: pick("@daily", "@hourly"),
        jobTemplate: map(
          { metadata: map({ labels: texts }) },
          { spec: map({ backoffLimit: 1 }, { template: template({ restartPolicy: "Never" }) }) },
        ),
      },
    ),
  }),
  "batch/v1 Job": fc.record({
    spec: map(
      { activeDeadlineSeconds: 600, parallelism: 2 },
      {
        suspend: true,
        completions: 2,
        template: {
          spec: { restartPolicy: "Never", containers: [{ name: "run", image: "task:1", env: null }] },
        },
      },
    ),
  }),
  "autoscaling/v2 HorizontalPodAutoscaler": fc.record({
    spec: map(
      {
        minReplicas: 2,
        metrics: some([metric("cpu"), metric("memory")]),
        behavior: map({
          scaleDown: map({ stabilizationWindowSeconds: 60 }),
          scaleUp: map({ selectPolicy: "Min" }),
        }),
      },
      { maxReplicas: 3, scaleTargetRef: { apiVersion: "apps/v1", kind: "Deployment", name: "absent" } },
    ),
  }),
  "policy/v1 PodDisruptionBudget": fc.record({
    spec: fc.oneof(
      map({ selector: pick(selector, {}), minAvailable: pick(1, "50%") }),
      map({ selector, maxUnavailable: 1 }),
    ),
  }),
  "networking.k8s.io/v1 Ingress": fc.record({
    spec: map(
      {
        ingressClassName: "a",
        tls: some([{ hosts: ["a.example.test"] }]),
        rules: some([{ host: "a.example.test" }]),
      },
      {
        defaultBackend: pick(backend({ number: 80 }), backend({ name: "http" }), {
          resource: { kind: "Bucket", name: "a" },
        }),
      },
    ),
  }),
  "networking.k8s.io/v1 NetworkPolicy": fc.record({
    spec: map(
      {
        ingress: pick([], [{}]),
        egress: pick([], [{}], [{ ports: [{ port: 53 }] }]),
        policyTypes: pick(["Ingress"], ["Egress"]),
      },
      { podSelector: pick({}, selector) },
    ),
  }),
  "rbac.authorization.k8s.io/v1 Role": map({ rules: some([rule("get"), rule("list")]) }),
  "rbac.authorization.k8s.io/v1 RoleBinding": map(
    {
      subjects: some([
        { kind: "User", name: "a" },
        { kind: "Group", name: "b" },
      ]),
    },
    { roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "view" } },
  ),
  [`${group}/v1 Gadget`]: map({
    spec: map({
      size: pick(0, 1),
      mode: "fast",
      port: pick(80, "http"),
      tags: some(["a", "b"]),
      zones: some(["a", "b"]),
      routes: some([route("a"), route("b")]),
      steps: some([route("a"), route("b")]),
      labels: texts,
      backup: map({ target: map({ url: "a" }), days: 1 }),
      cache: map({ size: 1, policy: "fifo" }),
      values: pick({}, { a: 1 }, { a: {} }, { a: { b: [] } }, { a: { b: [1] } }),
    }),
  }),
});

/** The kinds with most fields come up most often. */
const weights = { Deployment: 4, Gadget: 5, Service: 3 };

/** For each kind some objects, each as `length` successive manifests. */
export function histories(group: string, seed: number, length: number) {
  const metadata = map({ labels: texts, annotations: texts, creationTimestamp: null });
  return Object.entries(kinds(group)).flatMap(([type, content], index) => {
    const [apiVersion, kind] = type.split(" ");
    const history = fc.array(fc.tuple(metadata, content), { minLength: length, maxLength: length });
    const sampled = fc.sample(history, {
      seed: seed * 100 + index,
      numRuns: weights[kind] ?? 1,
      unbiased: true,
    });
    return sampled.map((versions, number) =>
      versions.map(([meta, rest]) => {
        const name = `${kind.toLowerCase()}-${number}`;
        return JSON.parse(JSON.stringify({ apiVersion, kind, metadata: { ...meta, name }, ...rest }));
      }),
    );
  });
}
