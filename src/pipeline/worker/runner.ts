import { isAutomatic, type StageName } from "../../model/deploy.ts";
import { ClaimLostError, UsageError } from "../../model/errors.ts";
import { AppSpec } from "../../model/spec/spec.ts";
import { checkGates } from "../gates/gates.ts";
import { stageAfter } from "../kinds.ts";
import { leftItsMark } from "../lanes/record.ts";
import { restoreAfterFailure } from "../requests/restoring.ts";
import { reportDrift } from "./drift-report.ts";
import { holdRevision } from "./held-revision.ts";
import { StageRun, type WorkerParts } from "./stage-run.ts";
import type { BoundStage, Finished } from "./stage-table.ts";
import { judgeError, resultOf, type Verdict } from "./verdict.ts";

/** Runs one stage for any deploy, and records what follows from it. */
export class Runner {
  constructor(
    private readonly parts: WorkerParts,
    private readonly stage: StageName,
    private readonly work: BoundStage,
  ) {}

  /** Gives the delay after which to run the same job again, or nothing if the job is over. */
  async run(id: string, signal: AbortSignal): Promise<number | undefined> {
    const claim = await this.parts.lanes.claim(id, this.stage);
    if (!claim) return undefined;
    const run = new StageRun(this.parts, claim, this.stage, signal);
    run.log("debug", `Running ${this.stage}.`);
    const verdict = await this.#attempt(run).catch((error) => this.#judge(run, error));
    await run.releaseLeases();
    try {
      return (await this.#record(run, verdict)) ? (verdict.delayMs ?? 0) : undefined;
    } catch (error) {
      if (!(error instanceof ClaimLostError)) throw error;
      run.log("debug", error.message);
      return undefined;
    }
  }

  async #attempt(run: StageRun): Promise<Verdict> {
    const { claim } = run;
    const spec = await this.parts.store.blobs.getJson(claim.record.spec, AppSpec);
    const refusal = await checkGates(claim, this.stage, spec, this.parts.records);
    if (refusal) return refusal;
    await run.endDeferral();
    await holdRevision(run, spec, this.parts);

    const result = await this.work(claim, await run.context(spec));
    if (result.kind === "done") return this.#advance(run, result);
    const waitingFor = run.secrets.hide(result.reason);
    return {
      step: { kind: "wait", yields: result.yields },
      // A stage that got as far as waiting has left its earlier failures behind.
      fields: {
        checkpoint: result.checkpoint,
        waitingFor,
        failures: 0,
        deferrals: 0,
      },
      delayMs: Math.max(0, result.until - run.now()),
      remark:
        waitingFor === claim.record.waitingFor
          ? undefined
          : { level: "info", message: `Waiting for ${waitingFor}` },
    };
  }

  #advance(run: StageRun, { fields, keeps, uses, placeholders, cached }: Finished): Verdict {
    const { terms, stages } = run.claim.record;
    const times = stages[this.stage];
    if (times) Object.assign(times, { finishedAt: run.now(), cached });
    const next = stageAfter(terms.kind, this.stage);
    const idle = isAutomatic(terms.trigger) && !leftItsMark(run);
    return {
      step: next
        ? { kind: "move", stage: next, keeps, uses, placeholders }
        : { kind: "finish", state: "succeeded", keeps, idle },
      fields,
      remark: { level: "info", message: `Finished ${this.stage}${cached ? ", from the cache" : ""}.` },
    };
  }

  #judge(run: StageRun, error: unknown): Verdict {
    // Cancelled, taken over or shutting down. The commit finds out which; only the last goes on, elsewhere.
    if (run.signal.aborted || error instanceof ClaimLostError) {
      return {
        step: { kind: "wait", yields: false },
        fields: { waitingFor: `another ${this.stage} worker`, deferrals: 1, awaitedLease: undefined },
      };
    }
    if (error instanceof Error) run.log("debug", error.stack ?? error.message);
    return judgeError(error, {
      record: { ...run.claim.record, insists: run.insists },
      stage: this.stage,
      pool: run.config.pools[this.stage],
      random: Math.random(),
      mask: (text) => run.secrets.hide(text),
    });
  }

  async #record(run: StageRun, { step, fields, pause, remark }: Verdict): Promise<boolean> {
    const { stages, terms } = run.claim.record;
    const times = stages[this.stage];
    if (times) times.ms = (times.ms ?? 0) + run.now() - run.claim.at;
    const result = resultOf({ step, fields });
    if (result) step.attempt = { result, ms: times?.ms ?? 0 };
    if (remark) run.log(remark.level, remark.message);
    if (pause) await this.parts.store.leases.pause(pause.name, pause.ms);
    if (step.kind === "finish" && step.state === "failed") step.rejects = await this.#rollBack(run);
    if (step.kind === "finish" && terms.kind === "drift") {
      const report = JSON.stringify(reportDrift(run.objects, fields.error?.message, run.now()));
      step.drift = { report, basedOn: terms.basedOn };
    }
    return run.commit(step, { ...fields, stages });
  }

  /** Queued before the failure is recorded, so that a crash between the two cannot lose it. Gives the failed content. */
  async #rollBack(run: StageRun): Promise<string | undefined> {
    const { record, lane } = run.claim;
    if (record.terms.kind !== "deploy" || !leftItsMark(run) || !lane.applied) return undefined;
    const entry = await restoreAfterFailure(this.parts, record, lane.applied);
    if (!entry) return undefined;
    try {
      await this.parts.lanes.checkClaim(run.claim);
      await this.parts.lanes.submit([entry], run.config.history.keep);
      run.log("info", `Rolling back to deploy ${lane.applied}, as deploy ${entry.id}.`);
    } catch (error) {
      if (!(error instanceof UsageError || error instanceof ClaimLostError)) throw error;
      run.log("info", "Not rolling back: a newer request takes over.");
    }
    return record.content;
  }
}
