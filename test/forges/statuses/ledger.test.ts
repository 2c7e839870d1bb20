import fc from "fast-check";
import { expect, test } from "vitest";
import {
  changedVerdicts,
  type Entry,
  noted,
  type Sighting,
  settled,
  trimmed,
} from "../../../src/forges/statuses/ledger.ts";

const states = { Deployed: "success", Failed: "failure", Cancelled: "abandoned", Superseded: "abandoned" };

/** A lane, and what a forge that is told of each change shows. */
function lane() {
  let [entries, now]: [Entry[], number] = [[], 0];
  const shown: Record<string, string> = {};
  const sent: string[] = [];
  /** Each is `DEPLOY COMMITS INPUTS WORDS`, with `-` for what is not known. A deploy with `!` is explicit. */
  function see(...lines: string[]) {
    const all = settled(lines.map(sighting).reduce(noted, entries));
    for (const [{ commit }, { description }] of changedVerdicts(entries, all)) {
      shown[commit] = description;
      sent.push(commit);
    }
    entries = trimmed(all);
    return shown;
  }
  function sighting(line: string): Sighting {
    const [deploy, commits, inputs, description] = line.split(" ");
    const state = states[description] ?? "pending";
    return {
      ...{ deploy, verdict: { state, description, deploy }, isExplicit: deploy.endsWith("!") },
      ...{ isRollback: deploy.startsWith("back"), hasEffect: deploy === "first" },
      ...(commits !== "-" && {
        commits: commits.split(",").map((commit, at) => ({ repository: `r${at}`, commit })),
      }),
      ...(inputs !== "-" && { mark: { inputs } }),
      ...(state !== "pending" && { endedAt: ++now, gaveWay: description === "Superseded" }),
    };
  }
  return { see, sent, size: () => entries.length };
}

test.each<[string, string[], object]>([
  ["a commit to another app", ["a c1 x Deploying", "a c1 x Deployed", "b! c2 x Deployed"], {}],
  [
    "a break, another app's commit, and a revert",
    ["a c1 y Failed", "b c2 y Failed", "c c3 x Deployed"],
    { c1: "Failed", c3: "Deployed" },
  ],
  ["a retry that succeeds", ["a c1 y Failed", "b! c1 y Deployed"], { c1: "Deployed" }],
  [
    "a retry that is cancelled",
    ["a c1 y Failed", "b! c1 y Deploying", "b! c1 y Cancelled"],
    { c1: "Failed" },
  ],
  [
    "a cancelled change that a later push brings",
    ["a c1 y Cancelled", "b c2 y Deployed"],
    { c1: "Cancelled", c2: "Deployed" },
  ],
  [
    "a later change",
    ["a c1 y Waiting", "b c2 z Deploying", "a c1 y Superseded"],
    { c1: "Superseded by c2", c2: "Deploying" },
  ],
  [
    "a successor that only finishes the work",
    ["a c1 y Waiting", "b c2 y Deploying", "a c1 y Superseded", "b c2 y Failed"],
    { c1: "Failed (as part of c2)" },
  ],
  [
    "pushes that merge during a freeze",
    ["a c1 y Frozen", "a c2 z Frozen", "a c3 z Frozen", "a c4 - Deploying", "a c4 z Deployed"],
    { c1: "Superseded by c2", c2: "Deployed (as part of c4)" },
  ],
  [
    "a held successor that has not fetched",
    ["a c1 y Waiting", "b - - Frozen", "a c1 y Superseded"],
    { c1: "Frozen" },
  ],
  [
    "and is cancelled",
    ["a c1 y Waiting", "b - - Frozen", "a c1 y Superseded", "b - - Cancelled"],
    { c1: "Superseded by a later deploy" },
  ],
  ["a held deploy that is cancelled", ["a c1 y Frozen", "a - - Cancelled"], { c1: "Cancelled" }],
  [
    "another app's commit after a rollback",
    ["a c1 y Failed", "back c0 x Deployed", "b c2 y Failed"],
    { c1: "Failed" },
  ],
  ["two repositories", ["a c0,d1 y Deployed", "b c1,d1 z Failed"], { d1: "Deployed", c1: "Failed" }],
])("%s", (_, lines, expected) => {
  const [stepwise, atOnce] = [lane(), lane()];
  for (const line of ["first c0 x Deployed", ...lines]) stepwise.see(line);
  expect(stepwise.see()).toEqual({ c0: "Deployed", ...expected });
  expect(atOnce.see("first c0 x Deployed", ...lines)).toEqual({ c0: "Deployed", ...expected });
});

test("with nothing to compare with, a deploy that changes nothing tells nothing", () => {
  expect(lane().see("a! c1 x Deploying", "a! c1 x Deployed")).toEqual({});
});

test("a long wait in a busy repository sends nothing more, and stores no more", () => {
  const { see, sent, size } = lane();
  see("first c0 x Deployed", "d0 c1 y Waiting");
  for (let at = 1; at < 100; at++) see(`d${at} o${at} y Waiting`, `d${at - 1} - - Superseded`);
  expect([sent, size()]).toEqual([["c0", "c1", "c1"], 4]);
});

test("once every deploy has ended, no commit is pending, and only one whose change was deployed is a success", () => {
  const step = fc.record({
    deploy: fc.nat(5),
    inputs: fc.constantFrom("-", "x", "y"),
    moves: fc.boolean(),
    words: fc.constantFrom("Waiting", "Waiting", "Deployed", "Failed", "Cancelled", "Superseded"),
  });
  const property = fc.property(fc.array(step, { maxLength: 25 }), (steps) => {
    const { see } = lane();
    const [open, ended, deployed] = [new Map<number, string>(), new Set<number>(), new Set<string>()];
    for (const [at, { deploy, inputs, moves, words }] of steps.entries()) {
      if (ended.has(deploy)) continue;
      const source = (!moves && open.get(deploy)) || (inputs === "-" ? "- -" : `${inputs}${at} ${inputs}`);
      if (source === "- -" && words === "Deployed") continue;
      see(`d${deploy} ${source} ${words}`);
      open.set(deploy, source);
      if (words === "Deployed") deployed.add(source[0]);
      if (words !== "Waiting") open.delete(ended.add(deploy) && deploy);
    }
    for (const [commit, words] of Object.entries(
      see(...[...open.keys()].map((deploy) => `d${deploy} - - Cancelled`)),
    )) {
      expect(words).not.toBe("Waiting");
      if (words.startsWith("Deployed")) expect(deployed).toContain(commit[0]);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
