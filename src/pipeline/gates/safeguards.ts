import type { Config } from "../../config/config.ts";
import { kinds } from "../../model/kinds.ts";
import { stepIndexOf } from "../../model/spec/rollout.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import type { DeployHead, Safeguards, Terms } from "../lanes/record.ts";
import { hasTooFewApprovers } from "./approvers.ts";

/** An app as the catalogue has it now, and which of its targets a rollout brings the deploy through. */
export interface Setting {
  specs: readonly AppSpec[];
  rolledOut: ReadonlySet<string>;
  config: Config;
}

/** What the gates `approval` and `order` are to ask of a deploy. Nothing for most. */
export function safeguardsFor(
  { kind, target, trigger, options }: Terms,
  { specs, rolledOut, config }: Setting,
): Safeguards | undefined {
  const { writes, purpose } = kinds[kind];
  const spec = specs.find((one) => one.target === target);
  if (!spec || !writes || purpose !== "source" || options.override) return undefined;
  const { approvals, scope } = approvalsOf(spec);
  const own = stepIndexOf(spec);
  const after = specs.flatMap((other) => {
    const at = stepIndexOf(other);
    const step = at < own && !rolledOut.has(other.target) && other.rollout?.steps[at];
    return step ? [{ target: other.target, soakMs: step.soakMs }] : [];
  });
  if (approvals.length === 0 && after.length === 0) return undefined;
  const lacksApprovers =
    trigger.kind === "api" &&
    approvals.some((rule) => hasTooFewApprovers(rule, spec, trigger.by, config.server));
  // With these, the same objects would delete what the diff did not show.
  const { force, takeOwnership, move } = options;
  const riders = force || takeOwnership || move ? ` ${[force, takeOwnership, move]}` : "";
  return { approvals, scope: scope + riders, after, ...(lacksApprovers && { lacksApprovers }) };
}

/** `Setting.rolledOut` for a deploy that exists. */
export function rolledOutBefore(
  { terms, safeguards }: Pick<DeployHead, "terms" | "safeguards">,
  specs: readonly AppSpec[],
): Set<string> {
  const others = new Set(safeguards?.after.map(({ target }) => target));
  return new Set(terms.rollout ? specs.map(({ target }) => target).filter((one) => !others.has(one)) : []);
}

export function approvalsOf(spec: AppSpec): Pick<Safeguards, "approvals" | "scope"> {
  const ofStep = spec.rollout?.steps[stepIndexOf(spec)]?.approval;
  return {
    approvals: [...(ofStep ? [{ ...ofStep, ofStep: true }] : []), ...(spec.approval ? [spec.approval] : [])],
    scope: `${spec.cluster} ${spec.prune} ${!!spec.force}`,
  };
}
