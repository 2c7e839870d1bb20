import { inventoryLane } from "../../inventory/format.ts";
import type { DeployKind } from "../../model/deploy.ts";
import { PermanentError } from "../../model/errors.ts";
import { BodyReader } from "../../store/packs.ts";
import type { Resolved } from "../outputs.ts";
import { type Done, done, type Services, type Stage, type Wait } from "../stage.ts";
import { ApplyRun } from "./apply-run.ts";
import { Checkpoint, type Plan } from "./checkpoint.ts";
import { preview } from "./diff/preview.ts";
import { recall } from "./memory.ts";
import { Fence } from "./ownership/fence.ts";
import { copySuspension, locateInventory } from "./ownership/lane-inventory.ts";
import { type Scope, survey, surveyRemoval } from "./plan/survey.ts";
import { maskValuesRead } from "./read-values.ts";
import { carryOut } from "./steps/carry-out.ts";
import { Pace } from "./steps/pace.ts";

type Procedure = (
  run: ApplyRun,
  checkpoint: Checkpoint | undefined,
) => Promise<Done<null> | Wait<Checkpoint>>;

const procedures: Record<DeployKind, Procedure | undefined> = {
  deploy: converge({ rendered: true, whole: true, heedsSuspension: true }),
  rollback: converge({ rendered: false, whole: true, heedsSuspension: false }),
  correct: converge({ rendered: false, whole: false, heedsSuspension: true }),
  diff: compare({ rendered: true, whole: true }),
  drift: compare({ rendered: false, whole: false }),
  delete: follow(surveyRemoval),
  suspend: recordSuspension,
  resume: recordSuspension,
  render: undefined,
  images: undefined,
  deps: undefined,
};

export function applyStage({ blobs }: Services): Stage<Resolved | undefined, null> {
  const pace = new Pace();
  return async (input, context, stored) => {
    const { deploy, lane, spec } = context;
    const procedure = procedures[deploy.kind];
    if (!procedure) throw new Error(`A deploy of kind ${deploy.kind} has nothing to apply.`);
    const checkpoint = Checkpoint.nullish().parse(stored) ?? undefined;
    const [cluster, recollection, fence] = await Promise.all([
      context.cluster(),
      recall(lane),
      Fence.load(context),
      maskValuesRead(input?.secrets, blobs, context),
    ]);

    // For a delete, the input is an earlier deploy's and says less than the request does.
    const named = deploy.kind === "delete" ? spec.namespace : undefined;
    const namespace = named ?? input?.namespace ?? spec.namespace ?? cluster.namespace;
    const address = checkpoint?.address ?? { ...inventoryLane(spec), namespace, leaving: [] };
    const run = new ApplyRun(
      { context, cluster, input, fence, pace, bodies: new BodyReader(blobs), ...recollection },
      address,
    );
    try {
      return await procedure(run, checkpoint);
    } finally {
      run.report();
    }
  };
}

function converge(scope: Omit<Scope, "preview">): Procedure {
  return follow(async (run) => (await survey(run, { ...scope, preview: false })).course);
}

/** Carries out a plan: the checkpoint's, else a new one. */
function follow(plan: (run: ApplyRun) => Promise<Plan>): Procedure {
  return async (run, checkpoint) => {
    const conclude = (): Promise<unknown> => Promise.all([run.remember(), run.fence.withdraw()]);
    try {
      const result = await carryOut(run, checkpoint ? run.resume(checkpoint) : await plan(run));
      await conclude();
      return result;
    } catch (error) {
      // After any other error a request may still be under way, so the fence has to stay.
      if (error instanceof PermanentError) await conclude();
      throw error;
    }
  };
}

function compare(scope: Pick<Scope, "rendered" | "whole">): Procedure {
  return async (run) => {
    await preview(run, await survey(run, { ...scope, preview: true, heedsSuspension: false }));
    return done(null);
  };
}

async function recordSuspension(run: ApplyRun): Promise<Done<null>> {
  await locateInventory(run);
  await copySuspension(run);
  return done(null);
}
