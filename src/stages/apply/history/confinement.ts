import { parseIdentityKey } from "../../../inventory/format.ts";
import { PermanentError } from "../../../model/errors.ts";
import { describeIdentity, type Identity } from "../../../model/identity.ts";
import type { ApplyRun } from "../apply-run.ts";
import type { Step } from "../plan/plan.ts";

const mostNamed = 20;

/** Refuses steps that would let a release, for which nothing vouches, write beyond the namespace that it was read from. */
export function checkPlanIsConfined(run: ApplyRun, steps: readonly Step[]): Promise<void> {
  const written = (step: Step): Identity[] => {
    if (step.kind === "write") return step.changes.map(({ key }) => run.object(key).identity);
    if (step.kind === "hook") return [run.hook(step.hook).identity];
    // A deletion goes by the inventory, while a rollback prunes whatever the release leaves out.
    if (step.kind === "prune" && run.context.deploy.kind.purpose !== "removal")
      return step.keys.map(parseIdentityKey);
    return [];
  };
  return checkConfined(run, run.context.deploy.confinedTo === undefined ? [] : steps.flatMap(written));
}

/** For the namespaces that are created before there is a plan. */
export function checkNamespacesAreConfined(run: ApplyRun, names: readonly string[]): Promise<void> {
  return checkConfined(
    run,
    names.map((name) => ({ group: "", kind: "Namespace", namespace: "", name })),
  );
}

async function checkConfined(run: ApplyRun, identities: readonly Identity[]): Promise<void> {
  const { confinedTo, kind } = run.context.deploy;
  if (confinedTo === undefined) return;
  const beyond = new Set<string>();
  for (const identity of identities) {
    // The cluster decides, since it ignores the namespace that a cluster-scoped object claims.
    const resource = await run.cluster.preferredResource(identity.group, identity.kind, run.signal);
    if (!resource?.namespaced) beyond.add(describeIdentity({ ...identity, namespace: "" }));
    else if (identity.namespace !== confinedTo) beyond.add(describeIdentity(identity));
  }
  if (beyond.size === 0) return;
  const names = [...beyond].slice(0, mostNamed);
  if (beyond.size > mostNamed) names.push(`and ${beyond.size - mostNamed} more`);
  const advice =
    kind.purpose === "removal"
      ? "delete with --trust-release. To do without them, give --skip-hooks"
      : `deploy again, or roll back with --trust-release`;
  throw new PermanentError(
    `The release was read from namespace ${confinedTo}, where anyone who writes Secrets could have forged it, and it would change objects outside it: ${names.join(", ")}. If those are as you expect, ${advice}. With encryptionKey, releases need no such confirmation.`,
  );
}
