import { expect, test } from "vitest";
import type { Labelling, Push } from "../../../src/forges/forge.ts";
import { doubtAbout } from "../../../src/triggers/pull-requests/trust.ts";

const second = 1000;
const label = (at: number, byWriter = true): Labelling => ({ by: "someone", at: at * second, byWriter });
const push = (commit: string | undefined, at: number, isFirst = false): Push => ({
  commit,
  at: at * second,
  isFirst,
});

// The head is "b". Towline first saw it when the request had last changed at second 100.
test.each<[string, Labelling | undefined, Push | undefined, string | undefined]>([
  ["a label long after the push, though no server ran", label(60), push("b", 10), undefined],
  ["a label as the request is opened", label(10), push("b", 10, true), undefined],
  ["a label from one who may only triage", label(200, false), push("b", 10), "not-by-writer"],
  ["a label that has no event", undefined, push("b", 10), "not-by-writer"],
  ["a push after the label", label(200), push("b", 201), "not-after-push"],
  ["a push just before the label", label(200), push("b", 197), "not-after-push"],
  ["a push that the forge has yet to record", label(200), push("a", 10, true), "not-after-push"],
  ["no record, and a label after the head was seen", label(110), undefined, undefined],
  ["no record, and a label that was there when the head was seen", label(100), undefined, "not-after-push"],
  ["a head that was forced away for the label, and back", label(200), push(undefined, 210), "not-after-push"],
  ["a forced push long before the label", label(200), push(undefined, 50), undefined],
])("judges %s", (_, labelling, last, doubt) => {
  expect(doubtAbout({ head: "b", headUpdatedAt: 100 * second }, labelling, last)).toBe(doubt);
});
