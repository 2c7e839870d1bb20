import type { Config } from "../config/config.ts";
import type { AppSpec } from "../model/spec/spec.ts";
import type { Backend } from "../pipeline/backend.ts";
import type { Entry } from "../pipeline/lanes/lanes.ts";
import type { DeployRecord } from "../pipeline/lanes/record.ts";
import { Automatic } from "../pipeline/requests/automatic.ts";
import { Submission } from "../pipeline/requests/submission.ts";
import { imagesChanged, needsCorrection, sourceChanged } from "./findings.ts";
import { isDeleted, type Standing, takesImages } from "./standing.ts";
import type { CheckName } from "./timetable.ts";

/** A look that runs through the pools but outside the lane, and the deploy that it may call for. */
interface Check {
  /** Whether the lane is in a state to be checked. */
  applies(standing: Standing): boolean;
  entries(spec: AppSpec): Promise<Entry[]>;
  /** Submits a deploy, if the finished check calls for one. */
  act(spec: AppSpec, result: DeployRecord, standing: Standing): Promise<unknown>;
}

export function createChecks(backend: Backend, config: Config): Record<CheckName, Check> {
  const automatic = new Automatic(backend, config);
  const trigger = { kind: "poll", by: "schedule" } as const;
  const poll = (changed: typeof sourceChanged, updates?: string[]): Omit<Check, "applies"> => ({
    entries: async (spec) => [await automatic.entry("render", { spec, updates }, trigger)],
    act: async (spec, result, standing) =>
      changed(result, standing) && automatic.deploy([{ spec, updates }], trigger),
  });
  const submission = new Submission(backend, config, { kind: "drift", by: "schedule" });

  return {
    source: {
      applies: (standing) => !isSuspended(standing) && !isDeleted(standing),
      ...poll(sourceChanged),
    },
    images: {
      applies: (standing) => !isSuspended(standing) && takesImages(standing),
      ...poll(imagesChanged, ["*"]),
    },
    drift: {
      // What a deploy is in the middle of changing has not drifted.
      applies: ({ lane }) => lane.applied !== undefined && lane.active === undefined,
      entries: ({ app, target }) => submission.entries({ app, target, kind: "drift" }),
      async act({ app, target, drift }, result, standing): Promise<void> {
        if (!drift?.correct || isSuspended(standing) || !needsCorrection(result, standing)) return;
        await backend.lanes.submit(
          await submission.entries({ app, target, kind: "correct" }),
          config.history.keep,
        );
      },
    },
  };
}

function isSuspended({ lane }: Standing): boolean {
  return lane.suspension?.suspended ?? false;
}
