import { isFinal, type Trigger } from "../../model/deploy.ts";
import { refusalAtSubmission } from "../gates/gates.ts";
import { mayResume } from "../gates/suspension.ts";
import { headOf, historyOf, type Lane, outrankedBy, splitLaneName } from "../lanes/lane.ts";
import type { DeployHead, Terms } from "../lanes/record.ts";
import { isCorrection, isRelease, lastWriter, rollbackTarget } from "../lanes/releases.ts";
import { unlessNewest } from "../requests/retry.ts";

/** The deploys that a request could act on now, and that no gate would refuse at once. */
export interface LaneOffers {
  undo: DeployHead | undefined;
  retry: DeployHead | undefined;
  restore: DeployHead[];
}

/** `lane` has its history. */
export function offersIn(lane: Lane, trigger: Trigger): LaneOffers {
  const passes = (terms: Terms, like?: DeployHead): boolean => {
    const deploy = { id: "", terms, createdAt: lane.now, content: like?.content, sources: like?.sources };
    return !refusalAtSubmission(deploy, lane);
  };
  const rollback: Terms = {
    ...splitLaneName(lane.name),
    cluster: "",
    kind: "rollback",
    trigger,
    options: {},
  };
  const [history, last] = [historyOf(lane), lastWriter(lane)];
  const given = outrankedBy(lane) ? undefined : last?.content;
  const mayRetry = (deploy: DeployHead): boolean =>
    isFinal(deploy.state) &&
    deploy.state !== "succeeded" &&
    // A member is retried with its whole rollout.
    deploy.terms.rollout === undefined &&
    deploy.refused?.gate !== "confirmed" &&
    !unlessNewest(deploy, lane) &&
    passes(
      {
        ...deploy.terms,
        trigger,
        options: { ...deploy.terms.options, resume: mayResume(deploy, lane), override: undefined },
      },
      deploy,
    );
  return {
    undo: rollbackTarget(lane) && passes(rollback) ? last : undefined,
    retry: [history[0], headOf(lane, lane.latest)].find((deploy) => deploy && mayRetry(deploy)),
    restore: history.filter(
      (deploy) => isRelease(deploy) && !isCorrection(deploy) && deploy.content !== given,
    ),
  };
}
