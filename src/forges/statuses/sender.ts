import { z } from "zod";
import { GitCommit } from "../../model/git-commit.ts";
import { splitLaneName } from "../../pipeline/lanes/lane.ts";
import { UnansweredError } from "../api/transport.ts";
import type { CommitStatus } from "../forge.ts";
import type { Forges } from "../forges.ts";
import { ForgeQueue, type QueueParts } from "../queue.ts";
import { isSameVerdict, type Verdict } from "./ledger.ts";
import type { Ledgers } from "./ledgers.ts";

/** `repeats` asks that a status be sent even if it has been. */
const Subject = GitCommit.extend({ lane: z.string(), repeats: z.boolean().optional() });
type Subject = z.infer<typeof Subject>;

export interface SenderParts extends QueueParts {
  forges: Forges;
  ledgers: Ledgers;
}

/** By when a forge has carried out a call that it did not answer, if it ever will. */
const strayMs = 60_000;

/** Sends each commit its latest status. It never sends one that has been replaced, and mends one that arrived late. */
export class StatusSender {
  readonly #queue: ForgeQueue<Subject>;

  constructor(private readonly parts: SenderParts) {
    this.#queue = new ForgeQueue(
      {
        name: "statuses",
        subject: Subject,
        describe: ({ lane, commit }) => `Setting the status towline/${lane} of ${commit.slice(0, 12)}`,
        run: ({ repeats, ...subject }) => (repeats ? this.#repeat(subject) : this.#send(subject)),
        giveUp: async (subject) => {
          const verdict = await parts.ledgers.unsent(subject.lane, subject);
          if (verdict) await parts.ledgers.dropUnsent(subject.lane, subject, verdict);
        },
      },
      parts,
    );
  }

  async add(lane: string, commits: readonly GitCommit[]): Promise<void> {
    await Promise.all(commits.map((commit) => this.#queue.add({ ...commit, lane })));
  }

  countUnsent(): Promise<number> {
    return this.#queue.count();
  }

  close(): Promise<void> {
    return this.#queue.close();
  }

  async #send(subject: Subject): Promise<void> {
    const { forges, ledgers } = this.parts;
    const { lane, repository } = subject;
    const verdict = await ledgers.unsent(lane, subject);
    if (!verdict) return;
    try {
      await forges.of(repository)?.setStatus(this.#statusOf(subject, verdict));
    } catch (error) {
      if (error instanceof UnansweredError)
        await this.#queue.addLater({ ...subject, repeats: true }, strayMs);
      throw error;
    }
    await ledgers.dropUnsent(lane, subject, verdict);
    // This process may have been frozen for so long that another has taken its job, and sent a later status first.
    await this.#repeat(subject, verdict);
  }

  async #repeat(subject: Subject, unlessStill?: Verdict): Promise<void> {
    const { ledgers } = this.parts;
    const verdict = await ledgers.verdict(subject.lane, subject);
    if (!verdict || isSameVerdict(verdict, unlessStill)) return;
    await ledgers.sendAgain(subject.lane, subject, verdict);
    await this.#queue.add(subject);
  }

  #statusOf({ lane, commit }: Subject, { state, description, deploy }: Verdict): CommitStatus {
    const { publicUrl } = this.parts.pipeline.config.server;
    const { app, target } = splitLaneName(lane);
    const page = deploy ? ["deploys", deploy] : ["apps", app, target];
    return {
      ...{ commit, state, context: `towline/${lane}` },
      description: publicUrl || !deploy ? description : `${description}. See "towline logs ${deploy}".`,
      url: publicUrl && [publicUrl, ...page.map(encodeURIComponent)].join("/"),
    };
  }
}
