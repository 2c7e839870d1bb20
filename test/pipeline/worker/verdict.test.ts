import { expect, test } from "vitest";
import { Busy, MissingBlobError, PermanentError, TransientError } from "../../../src/model/errors.ts";
import { backoff, judgeError } from "../../../src/pipeline/worker/verdict.ts";

function judge(error, { failures = 0, trigger = "cli", kind = "deploy", rewinds = 0, step = "write" } = {}) {
  const record = { failures, rewinds, step, terms: { kind, trigger: { kind: trigger } } };
  const pool = { attempts: 3, backoffMs: 1000, concurrency: 1 };
  const mask = (text) => text.replace("tulip", "***");
  return judgeError(error, { record, stage: "apply", pool, now: 0, random: 1, mask });
}

test("back-off doubles up to its cap, and at most half of it is chance", () => {
  expect([0, 1, 2, 9].map((failures) => backoff(100, failures, 1000, 1))).toEqual([100, 200, 400, 1000]);
  expect(backoff(100, 2, 1000, 0)).toBe(200);
});

test("a permanent error fails at once, masked", () => {
  expect(judge(new PermanentError("bad tulip")).step.ending.error).toEqual({
    stage: "apply",
    message: "bad ***",
  });
});

test("a transient error is retried until the attempts are spent", () => {
  expect(judge(new TransientError("down"), { failures: 1 })).toMatchObject({
    step: { delayMs: 2000, hold: { on: "retry", until: 2000, firm: false } },
  });
  expect(judge(new TransientError("down"), { failures: 2 }).step.ending.error.message).toBe(
    "down (tried 3 times)",
  );
});

test("an automatic deploy keeps retrying, but not an error of unknown kind", () => {
  const late = { failures: 2000, trigger: "webhook" };
  expect(judge(new TransientError("down"), late)).toMatchObject({ step: { kind: "wait", delayMs: 300_000 } });
  expect(judge(new TypeError("bug"), late).step.kind).toBe("end");
});

test("a retry does not give way while a hook may still be running", () => {
  expect(judge(new TransientError("down"), { step: "hook" }).step.hold.firm).toBe(true);
  expect(
    judge(new TransientError("down"), { step: "hook", trigger: "webhook", failures: 2 }).step.hold.firm,
  ).toBe(false);
});

test("Retry-After sets both the wait and the host's pause", () => {
  const verdict = judge(new TransientError("429", { pause: "cluster/a", retryAfterMs: 7000 }));
  expect(verdict).toMatchObject({ step: { delayMs: 7000 }, pause: { name: "cluster/a", ms: 7000 } });
});

test("waiting for a limit spends no attempt", () => {
  const { step, fields } = judge(new Busy("a limit"), { failures: 2 });
  expect([step.hold, fields]).toEqual([{ on: "limit", reason: "a limit", tries: 1 }, undefined]);
});

test("a lost blob is rebuilt where there is a source, a few times", () => {
  const lost = new MissingBlobError("Gone.");
  expect(judge(lost).step).toEqual({ kind: "move", stage: "fetch" });
  expect(judge(lost, { rewinds: 3 }).step.ending.state).toBe("failed");
  expect(judge(lost, { kind: "rollback" }).step.ending.state).toBe("failed");
});
