import { expect, test } from "vitest";
import { addLabels } from "../../../src/stages/resolve/labels.ts";

const labels = { team: "shop", "towline.dev/run": "1" };
const pod = () => ({ spec: { containers: [{ name: "app" }] } });
const labelledPod = { ...pod(), metadata: { labels: { team: "shop" } } };

function labelled(body) {
  addLabels(body, labels);
  return body;
}

test("labels an object and its pod template, but no selector or volume claim, and no pod with Towline's keys", () => {
  const rest = () => ({
    selector: { matchLabels: { a: "b" } },
    volumeClaimTemplates: [{ metadata: { name: "data" }, spec: {} }],
  });
  expect(labelled({ kind: "StatefulSet", metadata: {}, spec: { ...rest(), template: pod() } })).toEqual({
    kind: "StatefulSet",
    metadata: { labels },
    spec: { ...rest(), template: labelledPod },
  });
});

test("reaches the pod templates of CronJobs and custom resources", () => {
  expect(labelled({ spec: { jobTemplate: { spec: { template: pod() } } } }).spec).toEqual({
    jobTemplate: { spec: { template: labelledPod } },
  });
  expect(labelled({ spec: { pools: [{ podTemplate: pod(), override: pod() }] } }).spec).toEqual({
    pools: [{ podTemplate: labelledPod, override: pod() }],
  });
});

test("leaves a schema's defaults alone", () => {
  const spec = () => ({ default: { template: pod() } });
  expect(labelled({ kind: "CustomResourceDefinition", spec: spec() }).spec).toEqual(spec());
});

test("a label that is there wins, even an empty one", () => {
  const body = { metadata: { labels: { team: "", "towline.dev/run": "0" } } };
  expect(addLabels(body, labels)).toBe(false);
  expect(body.metadata.labels).toEqual({ team: "", "towline.dev/run": "0" });
  expect(labelled({ metadata: { labels: null } })).toEqual({ metadata: { labels } });
});
