import type { Config } from "../config/config.ts";
import type { AppSpec } from "../model/spec/spec.ts";
import type { Backend } from "../pipeline/backend.ts";
import { wouldRefuse } from "../pipeline/gates/gates.ts";
import type { Lane } from "../pipeline/lanes/lane.ts";
import { writerOf } from "../pipeline/lanes/lane.ts";
import type { DeployRecord } from "../pipeline/lanes/record.ts";
import { isDeleted } from "../pipeline/lanes/releases.ts";
import type { Entry } from "../pipeline/lanes/transitions/enter.ts";
import { Automatic } from "../pipeline/requests/automatic.ts";
import { Submission } from "../pipeline/requests/submission.ts";
import { type Baseline, takesImages } from "./baseline.ts";
import { imagesChanged, sourceChanged } from "./findings.ts";
import type { CheckName } from "./timetable.ts";

/** A check runs through the pools but outside the lane, and may call for a deploy. */
interface Check {
  /** Whether the lane is in a state to be checked. */
  applies(spec: AppSpec, lane: Lane): boolean;
  entries(spec: AppSpec): Promise<Entry[]>;
  /** Submits a deploy, if the finished check calls for one. */
  act(spec: AppSpec, result: DeployRecord, baseline: Baseline): Promise<unknown>;
}

export function createChecks(backend: Backend, config: Config): Record<CheckName, Check> {
  const automatic = new Automatic(backend, config);
  const trigger = { kind: "poll", by: "schedule" } as const;
  const poll = (changed: typeof sourceChanged, updates?: string[]): Omit<Check, "applies"> => ({
    entries: async (spec) => [await automatic.entry("render", { spec, updates }, trigger)],
    act: async (spec, result, baseline) =>
      changed(result, baseline) &&
      !wouldRefuse({ kind: "deploy", trigger, spec, content: result.content }, baseline.lane) &&
      automatic.deploy([{ spec, updates }], trigger, result.revision),
  });
  const takesDeploys = (spec: AppSpec, lane: Lane): boolean =>
    !wouldRefuse({ kind: "deploy", trigger, spec }, lane);
  const onDrift = { kind: "drift", by: "schedule" } as const;
  const submission = new Submission(backend, config, onDrift);

  return {
    source: {
      applies: (spec, lane) => takesDeploys(spec, lane) && !isDeleted(lane),
      ...poll(sourceChanged),
    },
    images: {
      applies: (spec, lane) => takesDeploys(spec, lane) && takesImages(lane),
      ...poll(imagesChanged, ["*"]),
    },
    drift: {
      // What a deploy is in the middle of changing has not drifted.
      applies: (_, lane) => lane.applied !== undefined && !writerOf(lane),
      entries: ({ app, target }) => submission.entries({ app, target, kind: "drift" }),
      async act(spec, { state, effect, content }, { lane }): Promise<void> {
        const { app, target, drift } = spec;
        if (!drift?.correct || state !== "succeeded" || effect !== "changed") return;
        if (wouldRefuse({ kind: "correct", trigger: onDrift, spec, content }, lane)) return;
        await backend.lanes.submit(
          await submission.entries({ app, target, kind: "correct" }),
          config.history.keep,
        );
      },
    },
  };
}
