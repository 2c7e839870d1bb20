import { inventoryLane } from "../../inventory/format.ts";
import { PermanentError } from "../../model/errors.ts";
import type { KindTraits } from "../../model/kinds.ts";
import { BodyReader } from "../../store/packs.ts";
import type { Resolved } from "../outputs.ts";
import { type Done, done, type Services, type Stage, type Wait } from "../stage.ts";
import { ApplyRun } from "./apply-run.ts";
import { Checkpoint, type Plan } from "./checkpoint.ts";
import { preview } from "./diff/preview.ts";
import { recall } from "./memory.ts";
import { Fence } from "./ownership/fence.ts";
import { copySuspension, locateInventory } from "./ownership/lane-inventory.ts";
import { survey, surveyRemoval } from "./plan/survey.ts";
import { maskValuesRead } from "./read-values.ts";
import { carryOut } from "./steps/carry-out.ts";
import { inheritClocks } from "./steps/clocks.ts";
import { Pace } from "./steps/pace.ts";

type Procedure = (
  run: ApplyRun,
  checkpoint: Checkpoint | undefined,
) => Promise<Done<null> | Wait<Checkpoint>>;

const converge: Procedure = (run, checkpoint) =>
  run.context.deploy.kind.writes
    ? carryOutPlan(run, checkpoint, async () => (await survey(run)).plan)
    : compare(run);

/** Kinds with any other purpose end before this stage. */
const procedures: Record<Exclude<KindTraits["purpose"], "objects" | "images" | "files">, Procedure> = {
  source: converge,
  restore: converge,
  drift: converge,
  removal: (run, checkpoint) => carryOutPlan(run, checkpoint, () => surveyRemoval(run)),
  suspension: recordSuspension,
};

export function applyStage({ blobs }: Services): Stage<Resolved | undefined, null> {
  const pace = new Pace();
  return async (input, context, stored) => {
    const { deploy, lane, spec } = context;
    const procedure = new Map(Object.entries(procedures)).get(deploy.kind.purpose);
    if (!procedure) throw new Error(`A ${deploy.kind.noun} has nothing to apply.`);
    const checkpoint = Checkpoint.nullish().parse(stored) ?? undefined;
    const [cluster, recollection, fence] = await Promise.all([
      context.cluster(),
      recall(lane),
      Fence.load(context),
      maskValuesRead(input?.secrets, blobs, context),
    ]);

    // For a delete, the input is an earlier deploy's and says less than the request does.
    const named = deploy.kind.purpose === "removal" ? spec.namespace : undefined;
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

/** Carries out the checkpoint's plan, or else a new one. */
async function carryOutPlan(
  run: ApplyRun,
  checkpoint: Checkpoint | undefined,
  makePlan: () => Promise<Plan>,
): ReturnType<Procedure> {
  const conclude = (): Promise<unknown> => Promise.all([run.remember(), run.fence.withdraw()]);
  try {
    const plan = checkpoint ? run.resume(checkpoint) : await makePlan();
    // Only now, so that a deploy whose plan is refused has superseded no other.
    const takesOver = await run.context.beginWriting();
    if (!checkpoint) inheritClocks(run, takesOver);
    const result = await carryOut(run, plan);
    await conclude();
    return result;
  } catch (error) {
    // After any other error a request may still be under way, so the fence has to stay.
    if (error instanceof PermanentError) await conclude();
    throw error;
  }
}

async function compare(run: ApplyRun): Promise<Done<null>> {
  await preview(run, await survey(run));
  return done(null);
}

async function recordSuspension(run: ApplyRun): Promise<Done<null>> {
  await locateInventory(run);
  await copySuspension(run);
  return done(null);
}
