import type { ServerConfig } from "../../config/server.ts";
import { describeRule } from "../../model/approval.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import { hasTooFewApprovers } from "../../pipeline/gates/approvers.ts";
import { approvalsOf } from "../../pipeline/gates/safeguards.ts";

const mostAppsNamed = 3;

/** What keeps approvals from being given through a server with this config. Only its provider knows people and groups. */
export function approverProblems(specs: readonly AppSpec[], server: ServerConfig): string[] {
  const { tokens, grants, oidc } = server;
  const callers = new Set([...tokens, ...grants.map(({ to }) => to)].map(({ name }) => name));
  const appsByProblem = new Map<string, Set<string>>();
  for (const spec of specs) {
    for (const rule of approvalsOf(spec).approvals) {
      const strangers = oidc ? [] : (rule.by ?? []).filter((name) => !callers.has(name));
      const problems = strangers.map(
        (name) =>
          `approval.by names ${JSON.stringify(name)}, which is no token or job of the server, and no server.oidc signs people in.`,
      );
      if (problems.length === 0 && callers.size > 0 && hasTooFewApprovers(rule, spec, "", server))
        problems.push(
          `too few callers have the role to give the approval by ${describeRule(rule)}. Add a token or a grant.`,
        );
      for (const problem of problems)
        appsByProblem.set(problem, (appsByProblem.get(problem) ?? new Set()).add(spec.app));
    }
  }
  return [...appsByProblem].map(([problem, apps]) => {
    const more = apps.size > mostAppsNamed ? ` and ${apps.size - mostAppsNamed} more` : "";
    return `${[...apps].slice(0, mostAppsNamed).join(", ")}${more}: ${problem}`;
  });
}
