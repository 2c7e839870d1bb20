import { isDeepStrictEqual } from "node:util";
import type { Config } from "../../config/config.ts";
import type { Cluster } from "../../kube/cluster.ts";
import type { AppSpec } from "../../model/spec/spec.ts";
import { type LaneFacts, type Writer, writerMark } from "../../model/writer.ts";
import { describeRivalry } from "../../stages/former-tools.ts";
import type { Preview } from "../../stages/stage.ts";
import type { Backend } from "../backend.ts";
import { yieldsToFormerTool } from "../gates/former-tool.ts";
import { type App, type GateAnswer, type Moment, type Question, StoppedAtGate } from "../gates/gate.ts";
import { askGates } from "../gates/gates.ts";
import { describeOutranking } from "../gates/outranked.ts";
import type { LaneChange } from "../lanes/change.ts";
import { isByGate } from "../lanes/hold.ts";
import { headOf, type Lane, outrankedBy, writerOf } from "../lanes/lane.ts";
import type { Claim } from "../lanes/lanes.ts";
import { effectOf, type Fields, kindOf } from "../lanes/record.ts";
import { isCorrection } from "../lanes/releases.ts";
import { adopt, newsFor } from "../lanes/transitions/adopt.ts";
import { admit } from "../lanes/transitions/steps.ts";
import { resumeIfAsked } from "../lanes/transitions/suspension.ts";
import { isUrgent } from "../lanes/urgency.ts";
import { findUnproven } from "../rollouts/proof.ts";
import { definitionAsFetched } from "./definition.ts";

/** What the gates need of the run that asks them. */
interface Asker {
  signal: AbortSignal;
  cluster(place: { cluster: string }): Promise<Cluster>;
  warn(text: string): void;
}

/** Puts one run's questions to the gates. Whatever stops the deploy is thrown as `StoppedAtGate`. */
export class Gatekeeper {
  /** What the gates were told when they held the deploy. */
  #dependencies: App["dependencies"] = new Map();
  #rivalry: App["rivalry"];
  #isEndedPreview = false;
  #definition: App["definition"];
  #unproven: App["unproven"];
  /** With what this run has adopted. */
  #lane: Lane;

  constructor(
    private readonly parts: Pick<Backend, "store" | "lanes" | "records" | "watches" | "catalogue"> & {
      config(): Config;
    },
    private readonly claim: Claim,
    private readonly spec: AppSpec,
  ) {
    this.#lane = claim.lane;
  }

  /** As a stage begins, so that a deploy that may not go on does no work. */
  async askBeforeStage(run: Asker): Promise<void> {
    const { record, lane } = this.claim;
    const { stages } = kindOf(record);
    if (record.stage === stages[0] || isByGate(record.hold)) {
      const { replaces } = this.spec;
      if (replaces && kindOf(record).writes && record.admittedAt === undefined) {
        // An app that follows the kubeconfig's context was given its cluster later.
        const cluster = await run.cluster({ cluster: replaces.cluster || this.spec.cluster });
        this.#rivalry = await describeRivalry(replaces, cluster, run.signal);
        if (this.#rivalry && !yieldsToFormerTool(record)) run.warn(this.#rivalry);
      }
      if (this.spec.preview) {
        const preview = await this.parts.catalogue.previews.find(this.spec);
        this.#isEndedPreview = !preview || preview.leaving !== undefined;
      }
      this.#dependencies = await this.#readDependencies();
      const answer = this.#ask("start", lane);
      if (answer?.answer === "hold" && isUrgent(record, lane))
        await this.parts.lanes.hurry([...this.#dependencies.values()].flat().map(({ name }) => name));
      stopAt(answer);
    }
    if (record.stage === "render" && this.spec.provider && !this.spec.preview) {
      this.#definition = await definitionAsFetched(this.parts, record, this.spec);
      stopAt(this.#ask("fetched", lane));
    }
    if (record.stage !== "apply") return;
    if (record.admittedAt === undefined) this.#unproven = await findUnproven(this.parts, record, lane);
    stopAt(this.#ask("write", lane));
  }

  /** `preview` is called only if the deploy would wait for approval. Its result is kept for the approvers. */
  async askBeforePlanning(
    preview: () => Promise<Preview>,
    keep: (fields: Fields) => Promise<void>,
  ): Promise<void> {
    const answer = this.#ask("plan", this.#lane);
    if (answer?.gate !== "approval") return stopAt(answer);
    const { record } = this.claim;
    const [{ diffs, ...planned }, lane] = await Promise.all([preview(), this.parts.lanes.read(record.lane)]);
    // What changes no object today may still have other hooks, which a later rollback or deletion would run.
    const isAsApplied = (headOf(lane, lane.applied)?.content ?? record.content) === record.content;
    const changesNothing = isAsApplied && effectOf(planned.objects) === "none" && planned.hooks.length === 0;
    if (!changesNothing) await keep({ planned, diffs });
    stopAt(this.#ask("plan", lane, { changesNothing }));
  }

  /** Whether a dependency has moved on between the gates' answer and now, and so may have woken no one. */
  async hasMissedNews(): Promise<boolean> {
    const view = (dependencies: App["dependencies"]): unknown =>
      [...dependencies.values()]
        .flat()
        .map(({ deploys }) => [...deploys.values()].map(({ id, state, hold }) => [id, state, hold?.on]));
    return !isDeepStrictEqual(view(this.#dependencies), view(await this.#readDependencies()));
  }

  /** Gives whether the deploy has superseded one that had begun to write. */
  async beginWriting({ found, takes }: { found: Writer | undefined; takes: boolean }): Promise<boolean> {
    const { claim } = this;
    const { record } = claim;
    if (record.admittedAt !== undefined) return false;
    const takesOver = await this.parts.lanes.transact(
      claim,
      (change) => {
        stopAt(this.#ask("write", change.lane));
        change.update(record.id, { notedWriter: writerMark(found) });
        change.updateLane({ writer: takes ? record.id : (found?.deploy ?? change.lane.writer) });
        return admit(change, record.id);
      },
      { withHistory: isCorrection(record) || !!record.terms.shown || !!record.terms.rollout },
    );
    Object.assign(record, { admittedAt: claim.lane.now, notedWriter: writerMark(found) });
    return takesOver;
  }

  async adopt(facts: LaneFacts, hasWritten: boolean): Promise<void> {
    const { claim } = this;
    const { record } = claim;
    if (Object.keys(newsFor(this.#lane, facts, record.id)).length > 0) {
      const decide = (change: LaneChange): Lane => {
        adopt(change, facts, record);
        return change.lane;
      };
      this.#lane = await this.parts.lanes.transact(claim, decide, { withHistory: true });
      stopAt(this.#ask("write", this.#lane));
    }
    stopAt(this.#ask("inventory", this.#lane, { inventory: { writer: facts.writer, hasWritten } }));
  }

  async whyNotDrift(): Promise<string | undefined> {
    const { id, lane: name } = this.claim.record;
    const lane = await this.parts.lanes.read(name);
    const [other, writer] = [outrankedBy(lane), writerOf(lane)];
    if (other) return describeOutranking(lane, other);
    return writer && writer.id !== id && !isCorrection(writer)
      ? `Deploy ${writer.id} of ${name} is still at work`
      : undefined;
  }

  async resumeIfAsked(): Promise<boolean> {
    const { id, terms } = this.claim.record;
    if (!terms.options.resume) return false;
    await this.parts.lanes.transact(this.claim, (change) => resumeIfAsked(change, id), { withHistory: true });
    return true;
  }

  #ask(
    moment: Moment,
    lane: Lane,
    more?: Pick<Question, "inventory" | "changesNothing">,
  ): GateAnswer | undefined {
    const app = {
      spec: this.spec,
      dependencies: this.#dependencies,
      rivalry: this.#rivalry,
      isEndedPreview: this.#isEndedPreview,
      definition: this.#definition,
      unproven: this.#unproven,
    };
    return askGates({ moment, deploy: this.claim.record, lane, app, ...more });
  }

  async #readDependencies(): Promise<App["dependencies"]> {
    const { lanes, records, catalogue } = this.parts;
    const { dependsOn, cluster } = this.spec;
    const read = async (app: string): Promise<[string, Lane[]]> => {
      const names = await catalogue.previews.without(await records.laneNames(app));
      const all = await lanes.readAll(names.sort());
      return [app, all.filter((lane) => lane.cluster === cluster)];
    };
    return new Map(kindOf(this.claim.record).writes ? await Promise.all(dependsOn.map(read)) : []);
  }
}

function stopAt(answer: GateAnswer | undefined): void {
  if (answer) throw new StoppedAtGate(answer);
}
