import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { worstTrouble } from "../../src/health/pod-trouble.ts";
import { assess, needsWaiting } from "../../src/health/readiness.ts";

/** An object at generation 5. `fields` is YAML, without the outer braces. */
function live(type: string, fields: string) {
  const [apiVersion, kind] = type.split(" ");
  const body = parse(`{${fields}}`);
  return { apiVersion, kind, ...body, metadata: { name: "web", generation: 5, ...body.metadata } };
}

const seen = "observedGeneration: 5";
const rolled = "replicas: 1, updatedReplicas: 1, availableReplicas: 1";
const missed = `conditions: [{type: Progressing, status: "False", reason: ProgressDeadlineExceeded, lastUpdateTime: "2030-01-01T10:00:00Z"}]`;
const writtenAt = (time: string) =>
  `metadata: {managedFields: [{time: "2030-01-01T${time}Z", fieldsV1: {"f:spec": {}}}]}`;
const has = (type: string, status = "True", more = "") =>
  `status: {conditions: [{type: ${type}, status: "${status}", ${more}}]}`;
const deleted = "metadata: {deletionTimestamp: now}";
const partitioned = "spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}";
const onDelete = "spec: {updateStrategy: {type: OnDelete}}";

const promises: Record<string, [state: string, when: string, fields: string][]> = {
  "apps/v1 Deployment": [
    ["ready", "rolled out", `status: {${seen}, ${rolled}}`],
    ["pending", "available at an older generation", `status: {observedGeneration: 4, ${rolled}}`],
    ["pending", "new", ""],
    [
      "pending",
      "an old pod is the available one",
      `status: {${seen}, replicas: 2, updatedReplicas: 1, availableReplicas: 1}`,
    ],
    ["ready", "scaled to nothing", `spec: {replicas: 0}, status: {${seen}}`],
    ["ready", "paused", `spec: {paused: true}, status: {${seen}}`],
    ["failed", "past its deadline", `${writtenAt("09:50:00")}, status: {${seen}, ${missed}}`],
    ["pending", "an older generation missed the deadline", `status: {observedGeneration: 4, ${missed}}`],
    [
      "pending",
      "rolled back after missing the deadline",
      `${writtenAt("10:00:00")}, status: {${seen}, ${missed}}`,
    ],
    ["pending", "being deleted", `${deleted}, status: {${seen}, ${rolled}}`],
  ],
  "apps/v1 StatefulSet": [
    ["pending", "its ready pod is old", `status: {${seen}, readyReplicas: 1}`],
    ["ready", "OnDelete with ready old pods", `${onDelete}, status: {${seen}, readyReplicas: 1}`],
    ["pending", "OnDelete and unobserved", `${onDelete}, status: {observedGeneration: 4, readyReplicas: 1}`],
    [
      "ready",
      "updated down to its partition",
      `${partitioned}, status: {${seen}, readyReplicas: 3, updatedReplicas: 1}`,
    ],
    ["pending", "short of its partition", `${partitioned}, status: {${seen}, readyReplicas: 3}`],
    [
      "pending",
      "within minReadySeconds",
      `spec: {minReadySeconds: 9}, status: {${seen}, readyReplicas: 1, updatedReplicas: 1}`,
    ],
  ],
  "apps/v1 DaemonSet": [
    ["ready", "no node wants it", `status: {${seen}}`],
    ["pending", "a node has an old pod", `status: {${seen}, desiredNumberScheduled: 1, numberAvailable: 1}`],
    [
      "ready",
      "OnDelete with old pods",
      `${onDelete}, status: {${seen}, desiredNumberScheduled: 1, numberAvailable: 1}`,
    ],
  ],
  "apps/v1 ReplicaSet": [["pending", "short of pods", `status: {${seen}}`]],
  "batch/v1 Job": [
    ["pending", "running", "status: {active: 1}"],
    ["ready", "complete, though its time to live is up", `${deleted}, ${has("Complete")}`],
    ["failed", "about to fail", has("FailureTarget")],
    ["ready", "suspended", "spec: {suspend: true}"],
  ],
  "v1 Pod": [
    ["ready", "ready", has("Ready")],
    ["failed", "failed", "status: {phase: Failed}"],
  ],
  "v1 PersistentVolumeClaim": [
    ["ready", "bound", "status: {phase: Bound}"],
    ["failed", "lost", "status: {phase: Lost}"],
  ],
  "v1 Service": [
    ["ready", "internal", "spec: {type: ClusterIP}"],
    ["pending", "a load balancer with no address", "spec: {type: LoadBalancer}"],
    [
      "ready",
      "a load balancer with one",
      "spec: {type: LoadBalancer}, status: {loadBalancer: {ingress: [{ip: a}]}}",
    ],
  ],
  "v1 Namespace": [["pending", "being deleted", deleted]],
  "apiextensions.k8s.io/v1 CustomResourceDefinition": [
    ["pending", "new", ""],
    ["ready", "established", has("Established")],
    ["failed", "its names are taken", has("NamesAccepted", "False")],
    ["pending", "a new name is not judged yet", `spec: {names: {shortNames: [w]}}, ${has("Established")}`],
    [
      "pending",
      "it has given up the name that was taken",
      `spec: {names: {kind: Web}}, ${has("NamesAccepted", "False", `message: '"Old" is already in use'`)}`,
    ],
  ],
  "apiregistration.k8s.io/v1 APIService": [["pending", "unavailable", has("Available", "False")]],
  "example.com/v1 Deployment": [
    ["ready", "without a status", ""],
    ["pending", "unobserved", "status: {observedGeneration: 4}"],
    ["ready", "ready", has("Ready")],
    ["pending", "ready at an older generation", has("Ready", "True", "observedGeneration: 4")],
    ["pending", "not ready", has("Ready", "Unknown")],
    ["pending", "reconciling", has("Reconciling")],
    ["failed", "stalled", has("Stalled")],
    ["pending", "stalled at an older generation", has("Stalled", "True", "observedGeneration: 4")],
  ],
};

describe.each(Object.entries(promises))("%s", (type, cases) => {
  it.each(cases)("is %s when %s", (state, _, fields) => {
    expect(assess(live(type, fields), []).state).toBe(state);
  });
});

describe("a hook", () => {
  it("must run to its end", () => {
    const state = (type: string, fields: string) => assess(live(type, fields), [], { hook: true }).state;
    expect(state("v1 Pod", has("Ready"))).toBe("pending");
    expect(state("v1 Pod", "status: {phase: Succeeded}")).toBe("ready");
    expect(state("batch/v1 Job", "spec: {suspend: true}")).toBe("pending");
  });
});

describe("a readiness rule", () => {
  it.each([
    ["status.state", "status: {state: Up}", { state: "ready" }],
    ["status.state", "status: {state: Error}", { state: "failed", message: "status.state is Error" }],
    ["status.state", "", { state: "pending", message: "status.state is unset, not Up or true" }],
    ["status.state", "status: {state: Error, observedGeneration: 4}", { state: "pending" }],
    ["status.conditions.Synced.status", has("Synced", "Up"), { state: "ready" }],
    [".status.parts.1.a\\.b", "status: {parts: [{}, {a.b: true}]}", { state: "ready" }],
  ])("reads %s in {%s}", (path, fields, verdict) => {
    const rule = { group: "example.com", kind: "Shop", path, ready: ["Up", "true"], failed: ["Error"] };
    expect(assess(live("example.com/v1 Shop", fields), [rule])).toMatchObject(verdict);
  });
});

it("waits only for kinds that can be unready", () => {
  const waits = (group: string, kind: string) => needsWaiting({ group, kind }, []);
  expect([
    waits("", "ConfigMap"),
    waits("batch", "CronJob"),
    waits("networking.k8s.io", "Ingress"),
  ]).not.toContain(true);
  expect([waits("apps", "Deployment"), waits("gateway.networking.k8s.io", "Gateway")]).not.toContain(false);
});

describe("a pod's trouble", () => {
  const troubleOf = (...statuses: string[]) =>
    worstTrouble(statuses.map((status) => live("v1 Pod", `status: {${status}}`)));
  const crashed = (restarts: number, state = "waiting: {reason: CrashLoopBackOff}") =>
    `containerStatuses: [{name: a, restartCount: ${restarts}, state: {${state}}, lastState: {terminated: {exitCode: 137, reason: OOMKilled}}}]`;
  const unschedulable = `conditions: [{type: PodScheduled, status: "False", reason: Unschedulable, message: no cpu}]`;

  it("is a crash loop only after several restarts, and not while the container runs", () => {
    expect(troubleOf(crashed(2))).toMatchObject({
      message: "container a: CrashLoopBackOff, exit code 137 (OOMKilled), 2 restarts",
      crashLoopAt: undefined,
    });
    expect(troubleOf(crashed(9, "running: {}"))?.crashLoopAt).toBeUndefined();
    expect(troubleOf(crashed(5))?.crashLoopAt).toBeDefined();
  });

  it("is the worst among the pods", () => {
    const invalid = "initContainerStatuses: [{name: a, state: {waiting: {reason: InvalidImageName}}}]";
    expect(troubleOf("", unschedulable)?.message).toBe("Unschedulable: no cpu");
    expect(troubleOf(unschedulable, invalid, crashed(1))?.hopeless).toBe(true);
  });
});
