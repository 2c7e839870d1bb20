import { inventoryLane } from "../../inventory/format.ts";
import { PermanentError } from "../../model/errors.ts";
import { type KindTraits, kinds } from "../../model/kinds.ts";
import { BodyReader } from "../../store/packs.ts";
import type { Resolved } from "../outputs.ts";
import { maskValuesRead } from "../read-values.ts";
import { type Done, done, type Preview, type Services, type Stage, type Wait } from "../stage.ts";
import { ApplyRun } from "./apply-run.ts";
import { Checkpoint, type Plan } from "./checkpoint.ts";
import { reportFields } from "./diff/findings.ts";
import { preview } from "./diff/preview.ts";
import { keepInCluster } from "./history/keep.ts";
import { maskForeignRelease, recallFromCluster, recallWayBack } from "./history/recall.ts";
import { recall } from "./memory.ts";
import { observe } from "./observe.ts";
import { locateInventory, openInventory } from "./ownership/address.ts";
import { readOldIntent } from "./ownership/fence.ts";
import { survey, surveyRemoval } from "./plan/survey.ts";
import { removePreview } from "./preview-removal.ts";
import { begin } from "./steps/begin.ts";
import { carryOut } from "./steps/carry-out.ts";
import { copySuspension } from "./steps/copy-suspension.ts";
import { Pace } from "./steps/pace.ts";

type Procedure = (
  run: ApplyRun,
  checkpoint: Checkpoint | undefined,
) => Promise<Done<null> | Wait<Checkpoint | undefined>>;

const converge: Procedure = async (run, checkpoint) => {
  await (checkpoint ? run.inventory.read() : openInventory(run));
  await maskForeignRelease(run);
  if (!checkpoint) await recallWayBack(run);
  run.fence.inherit();
  if (run.context.deploy.kind.writes) {
    if (!checkpoint) await run.context.askBeforePlanning(() => previewFor(run));
    return carryOutPlan(run, checkpoint, async () => (await survey(run)).plan);
  }
  const surveyed = await survey(run);
  await preview(run, surveyed);
  if (run.context.deploy.kind.purpose === "drift") await reportFields(run, surveyed);
  return done(null);
};

/** Runs as a diff beside a deploy that has yet to plan, and leaves no trace on that. */
async function previewFor({ parts, context, address }: ApplyRun): Promise<Preview> {
  const asDiff = { ...context, deploy: { ...context.deploy, kind: kinds.diff }, report: (): void => {} };
  const run = new ApplyRun({ ...parts, context: asDiff }, structuredClone(address));
  await converge(run, undefined);
  const { objects, ...rest } = run.outcomes.progress;
  return { ...rest, objects: objects.filter(({ action }) => action !== "unchanged") };
}

const removeObjects: Procedure = async (run, checkpoint) => {
  await (checkpoint ? run.inventory.read() : locateInventory(run));
  run.fence.inherit();
  return carryOutPlan(run, checkpoint, () => surveyRemoval(run));
};

const remove: Procedure = (run, checkpoint) =>
  run.context.spec.preview
    ? removePreview(run, () => removeObjects(run, checkpoint))
    : removeObjects(run, checkpoint);

const recordSuspension: Procedure = async (run) => {
  await locateInventory(run);
  await copySuspension(run);
  return done(null);
};

const readHistory: Procedure = async (run) => {
  await locateInventory(run);
  await recallFromCluster(run);
  return done(null);
};

const readHealth: Procedure = async (run) => {
  await locateInventory(run);
  run.context.report({ observation: await observe(run) });
  return done(null);
};

/** Kinds with any other purpose end before this stage, or go to `compareMerge`. */
const procedures: Record<
  Exclude<KindTraits["purpose"], "objects" | "images" | "files" | "listing" | "children" | "merge">,
  Procedure
> = {
  source: converge,
  restore: converge,
  drift: converge,
  removal: remove,
  suspension: recordSuspension,
  history: readHistory,
  health: readHealth,
};

export function applyStage({ blobs }: Services): Stage<Resolved | undefined, null> {
  const pace = new Pace();
  return async (input, context, stored) => {
    const { deploy, lane, spec } = context;
    const procedure = new Map(Object.entries(procedures)).get(deploy.kind.purpose);
    if (!procedure) throw new Error(`A ${deploy.kind.noun} has nothing to apply.`);
    const checkpoint = Checkpoint.nullish().parse(stored) ?? undefined;
    const [cluster, recollection, oldIntent] = await Promise.all([
      context.cluster(),
      recall(lane),
      readOldIntent(lane),
      maskValuesRead(input?.secrets, blobs, context),
    ]);

    // For a delete or a recall, the input is an earlier deploy's and says less than the request does.
    const named = ["removal", "history"].includes(deploy.kind.purpose) ? spec.namespace : undefined;
    const namespace = named ?? input?.namespace ?? spec.namespace ?? cluster.namespace;
    const address = checkpoint?.address ?? { ...inventoryLane(spec), namespace, leaving: [] };
    const run = new ApplyRun(
      { context, cluster, input, oldIntent, pace, blobs, bodies: new BodyReader(blobs), ...recollection },
      address,
    );
    if (checkpoint) run.resume(checkpoint);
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
  const conclude = async (): Promise<void> => {
    if (run.plan) await run.fence.withdraw();
    await run.remember();
  };
  try {
    const result = await carryOut(run, checkpoint?.course ?? (await begin(run, makePlan)));
    await conclude();
    if (result.kind === "done") await keepInCluster(run);
    return result;
  } catch (error) {
    // After any other error a request may still be under way, so the fence has to stay.
    if (!(error instanceof PermanentError)) throw error;
    await conclude();
    await keepInCluster(run, run.context.secrets.hide(error.message));
    throw error;
  }
}
