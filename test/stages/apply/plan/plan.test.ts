import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { parseIdentityKey } from "../../../../src/inventory/format.ts";
import { tierOf } from "../../../../src/stages/apply/object-kinds.ts";
import { dueHooks, noHooks } from "../../../../src/stages/apply/plan/due-hooks.ts";
import { keyOf, planDeploy } from "../../../../src/stages/apply/plan/plan.ts";

const crd = "apiextensions.k8s.io/CustomResourceDefinition";
const kinds = [
  crd,
  "/ServiceAccount",
  "/ConfigMap",
  "apps/Deployment",
  "example.test/Thing",
  "admissionregistration.k8s.io/ValidatingWebhookConfiguration",
];

function object(kind: string, name: string, policy = {}) {
  return {
    identity: parseIdentityKey(`${kind}/shop/${name}`),
    origin: { install: "main" },
    policy: { wave: 0, ...policy },
  };
}

const member = fc.record({
  kind: fc.constantFrom(...kinds),
  wave: fc.integer({ min: -1, max: 2 }),
  state: fc.constantFrom("same", "changed", "left"),
});
const apps = fc.array(member, { maxLength: 25 }).map((members) => {
  const having = (...states: string[]) =>
    members.flatMap(({ kind, wave, state }, index) =>
      states.includes(state) ? [object(kind, `o${index}`, { wave })] : [],
    );
  return {
    objects: having("same", "changed"),
    changes: having("changed").map((changed) => ({ key: keyOf(changed), action: "updated" })),
    leftovers: having("left").map((left) => ({ key: keyOf(left), wave: left.policy.wave })),
    hooks: noHooks,
    dropped: [],
    established: new Set(),
  };
});
const seeded = { seed: 20310405, numRuns: 200 };
const rank = (key: string, wave: number) => wave * 10 + tierOf(parseIdentityKey(key));

describe("a plan", () => {
  it("writes each change once, by wave and tier, after all earlier waves are ready", () => {
    const property = fc.property(apps, fc.boolean(), (app, wait) => {
      const waves = new Map(app.objects.map((each) => [keyOf(each), each.policy.wave]));
      const ready = new Set();
      const written = [];
      for (const step of planDeploy({ ...app, wait })) {
        if (step.kind === "await") for (const key of step.keys) ready.add(key);
        for (const { key } of step.kind === "write" ? step.changes : []) {
          expect([...waves].filter(([other, wave]) => wave < waves.get(key) && !ready.has(other))).toEqual(
            [],
          );
          written.push(key);
        }
      }
      expect(written.toSorted()).toEqual(app.changes.map(({ key }) => key).sort());
      const ranks = written.map((key) => rank(key, waves.get(key)));
      expect(ranks).toEqual(ranks.toSorted((a, b) => a - b));
    });
    fc.assert(property, seeded);
  });

  it("lists first, and prunes last and in reverse, once everything is ready", () => {
    const property = fc.property(apps, (app) => {
      const steps = planDeploy({ ...app, wait: true });
      expect(steps.map(({ kind }) => kind).join(" ")).toMatch(/^list( write| await)*( prune)* settle$/);
      expect(steps.findLast(({ kind }) => kind === "await")?.keys ?? []).toEqual(app.objects.map(keyOf));
      const waves = new Map(app.leftovers.map(({ key, wave }) => [key, wave]));
      const ranks = steps.flatMap((step) =>
        step.kind === "prune" ? step.keys.map((key) => rank(key, waves.get(key))) : [],
      );
      expect(ranks).toHaveLength(waves.size);
      expect(ranks).toEqual(ranks.toSorted((a, b) => b - a));
    });
    fc.assert(property, seeded);
  });

  it("creates a new CRD before the hooks that may need it", () => {
    const definition = object(crd, "things");
    const hook = object("batch/Job", "seed", { hook: { events: ["pre-install"], weight: 0, deleteOn: [] } });
    const steps = planDeploy({
      objects: [definition],
      changes: [{ key: keyOf(definition), action: "created" }],
      hooks: dueHooks([hook], { deployId: "d", occasion: () => "install", finished: [] }),
      leftovers: [],
      dropped: [],
      established: new Set(),
      wait: false,
    });
    expect(steps.map(({ kind }) => kind)).toEqual(["list", "write", "await", "hook", "settle"]);
  });
});

describe("hooks that are due", () => {
  const hook = { events: ["pre-upgrade"], weight: 0, deleteOn: ["success"] };
  const all = [
    object("batch/Job", "a", { hook }),
    object("batch/Job", "b", { hook }),
    object("/ServiceAccount", "z", { hook }),
  ];
  const due = (...finished) =>
    dueHooks(all, {
      deployId: "d",
      occasion: () => "upgrade",
      finished: finished.map((each) => `pre-upgrade ${keyOf(each)}`),
    }).before.map(({ name }) => name);

  it("bring back what an unfinished Job needs, but no finished Job", () => {
    expect(due()).toEqual(["z", "a", "b"]);
    expect(due(all[2], all[0])).toEqual(["z", "b"]);
    expect(due(...all)).toEqual([]);
  });
});
