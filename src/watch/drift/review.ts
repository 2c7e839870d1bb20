import { isDeepStrictEqual } from "node:util";
import type { LimitFunction } from "p-limit";
import type { Trigger } from "../../model/deploy.ts";
import type { DriftReport } from "../../model/drift.ts";
import { AppSpec } from "../../model/spec/spec.ts";
import { wouldRefuse } from "../../pipeline/gates/gates.ts";
import { headOf, type Lane, splitLaneName, unfinishedIn, writerOf } from "../../pipeline/lanes/lane.ts";
import type { DeployRecord } from "../../pipeline/lanes/record.ts";
import { isCorrection, lastWriter, obstacleToCorrection } from "../../pipeline/lanes/releases.ts";
import { Submission } from "../../pipeline/requests/submission.ts";
import { follow } from "../../pipeline/views/follow.ts";
import { releasedPrints } from "../../pipeline/views/prints.ts";
import { Chore } from "../chore.ts";
import type { WatcherParts } from "../parts.ts";
import { clusterKey, type Subject } from "../subject.ts";
import { CheckPace, CorrectionBackoff } from "./backoff.ts";
import { isAsReleased, type Signs } from "./signs.ts";

const trigger: Trigger = { kind: "drift", by: "watcher" };

interface Case {
  subject: Subject;
  signs: Signs;
}

/**
 * Keeps one lane's drift report current, and has drift corrected. Digests tell that nothing has changed. Whether a
 * change is drift takes a dry-run, and so the right to write: that is left to a drift check in the apply pool.
 */
export class DriftReview {
  #case: Case | undefined;
  #isPaused = false;
  #wasPassedOver = false;
  /** What the lane's report is about. */
  #reported: { applied: string; signs: Signs } | undefined;
  /** The applied deploy and the `ownership` at the last check. */
  #checked: string | undefined;
  readonly #pace = new CheckPace();
  readonly #backoff = new CorrectionBackoff();
  readonly #stopping = new AbortController();
  readonly #reviewing: Chore;

  constructor(
    private readonly parts: WatcherParts,
    private readonly checks: LimitFunction,
  ) {
    this.#reviewing = new Chore(() => this.#review(), parts.complain);
  }

  /** Until the next `consider`, as the lane cannot be seen. */
  pause(): void {
    this.#isPaused = true;
  }

  consider(subject: Subject, signs: Signs): void {
    const isNews = subject !== this.#case?.subject || !isDeepStrictEqual(signs, this.#case.signs);
    if (isNews || this.#wasPassedOver) this.#reviewing.within(0);
    [this.#case, this.#isPaused, this.#wasPassedOver] = [{ subject, signs }, false, false];
  }

  stop(): Promise<void> {
    this.#stopping.abort();
    return this.#reviewing.stop();
  }

  async #review(): Promise<void> {
    const { backend, inTurn } = this.parts;
    this.#wasPassedOver = this.#isPaused;
    if (this.#isPaused || this.#case?.subject.applied === undefined) return;
    const { name } = this.#case.subject;
    let lane = await inTurn(() => backend.lanes.read(name));
    const { applied, drift } = lane;
    const { subject, signs } = this.#case;
    // The end of that deploy brings the next review.
    if (applied === undefined || writerOf(lane)) return;
    if (signs.isUnfinished || obstacleToCorrection(lane)) {
      // What differs is a deploy's work, and no drift. But nor is the cluster as the last release has it.
      if (drift && (drift.state === "clean" || isOverwritten(drift, lane)))
        await backend.lanes.recordDrift(name, applied, undefined);
      this.#reported = undefined;
      return;
    }

    if (!drift || !isDeepStrictEqual(this.#reported, { applied, signs })) {
      if (isAsReleased(signs, await inTurn(() => releasedPrints(backend, name)))) {
        await this.#reportClean(lane, applied);
        [this.#reported, this.#checked] = [{ applied, signs }, undefined];
        return this.#backoff.ended();
      }
      const checked = await this.#check(subject, `${applied} ${signs.ownership}`);
      if (!checked) return;
      lane = checked;
      this.#reported = { applied, signs };
    }
    if (lane.drift?.state === "drifted") await this.#correct(subject, lane, lane.drift);
    else this.#backoff.ended();
  }

  async #reportClean({ name, drift, now }: Lane, applied: string): Promise<void> {
    if (drift?.state === "clean" && !drift.added) return;
    const checkedAt = new Date(now).toISOString();
    await this.parts.backend.lanes.recordDrift(name, applied, {
      checkedAt,
      state: "clean",
      count: 0,
      objects: [],
    });
  }

  /** Gives the lane with the check's report, or else has the review repeated. */
  async #check(subject: Subject, occasion: string): Promise<Lane | undefined> {
    const wasUrgent = occasion !== this.#checked;
    const waitMs = wasUrgent ? 0 : this.#pace.next(performance.now()) - performance.now();
    if (waitMs > 0) return void this.#reviewing.within(waitMs);
    const check = await this.checks(() => this.#runCheck(subject));
    this.#pace.checked(performance.now(), { wasUrgent });
    this.#checked = occasion;
    const lane = await this.parts.backend.lanes.read(subject.name);
    const isRecorded = lane.drift && Date.parse(lane.drift.checkedAt) >= check.createdAt;
    // One that found its cluster out of reach says nothing of the objects.
    const isAnswered = check.state === "succeeded" || (check.state === "failed" && check.failures === 0);
    return isRecorded && isAnswered ? lane : void this.#reviewing.within(0);
  }

  async #runCheck(subject: Subject): Promise<DeployRecord> {
    const { backend } = this.parts;
    const { signal } = this.#stopping;
    signal.throwIfAborted();
    const stored =
      !(await this.#configured(subject)) &&
      subject.last &&
      (await backend.store.blobs.getJson(subject.last.spec, AppSpec));
    const id = await this.#submit(subject, "drift", stored ? [stored] : undefined);
    for await (const _ of follow(backend, id, { signal }));
    signal.throwIfAborted();
    return backend.records.get(id);
  }

  async #correct(subject: Subject, lane: Lane, drift: DriftReport): Promise<void> {
    const { backend, logger } = this.parts;
    const spec = await this.#configured(subject);
    const applied = headOf(lane, lane.applied);
    if (!spec?.correctsAtOnce || !applied || unfinishedIn(lane).some(isCorrection)) return;
    if (wouldRefuse({ kind: "correct", trigger, spec, content: applied.content }, lane)) return;
    const { at, corrections } = this.#backoff.next(drift, lane.now);
    if (at <= lane.now) {
      this.#stopping.signal.throwIfAborted();
      await this.#submit(subject, "correct");
      return this.#backoff.corrected(drift, lane.now);
    }
    this.#reviewing.within(at - lane.now);
    const backoff = { corrections, until: new Date(at).toISOString() };
    if (isDeepStrictEqual(drift.backoff, backoff)) return;
    await backend.lanes.recordDrift(lane.name, applied.id, { ...drift, backoff });
    logger.warn(
      splitLaneName(lane.name),
      `The drift of ${lane.name} has outlasted ${corrections} corrections, so the next waits until ${backoff.until}. If a controller sets these fields, list them under "ignore".`,
    );
  }

  /** A config that names another cluster describes the lane's next deploy, and not what runs. */
  async #configured({ name, place }: Subject): Promise<AppSpec | undefined> {
    const spec = await this.parts.catalogue.spec(splitLaneName(name));
    return spec && clusterKey({ ...spec, account: place.account }) === clusterKey(place) ? spec : undefined;
  }

  async #submit({ name }: Subject, kind: "drift" | "correct", specs?: AppSpec[]): Promise<string> {
    const { backend } = this.parts;
    const config = this.parts.config();
    const request = { ...splitLaneName(name), kind, specs };
    const entries = await new Submission(backend, config, trigger).entries(request);
    const [id = ""] = await backend.lanes.submit(entries, config.history.keep);
    return id;
  }
}

/** Whether a deploy has written since the report, and may have undone what it tells of. */
function isOverwritten({ checkedAt }: DriftReport, lane: Lane): boolean {
  return Date.parse(checkedAt) < (lastWriter(lane)?.finishedAt ?? 0);
}
