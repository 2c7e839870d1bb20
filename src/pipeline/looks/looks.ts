import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { PreviewNamespace } from "../../inventory/preview-namespaces.ts";
import { NotFoundError, TransientError } from "../../model/errors.ts";
import type { Backend } from "../backend.ts";
import type { Catalogue } from "../catalogue/catalogue.ts";
import { laneName } from "../lanes/lane.ts";
import {
  type Answers,
  answers,
  faults,
  Letter,
  type Look,
  lookTimeoutMs,
  type PreviewsLook,
  type Question,
  Reply,
  workersAddress,
} from "./look.ts";

const patienceMs = lookTimeoutMs + 3000;

/** Asks the apply pool what a lane's cluster has, so that this process needs no credentials for it. */
export class Looks {
  readonly #address = randomUUID();
  readonly #replies = new EventEmitter();
  #listening: Promise<void> | undefined;

  constructor(
    private readonly backend: Backend,
    private readonly catalogue: Catalogue,
  ) {}

  async ask<K extends keyof Answers>(
    { app, target }: { app: string; target: string },
    question: Question & { at: K },
  ): Promise<Answers[K]> {
    const lane = laneName({ app, target });
    const configured = await this.catalogue.spec({ app, target });
    if (!configured && !(await this.backend.records.laneNames(app)).includes(lane))
      throw new NotFoundError(`There is no ${JSON.stringify(lane)} in the config or the history.`);
    return answers[question.at].parse(await this.#answerTo({ lane, configured, question }));
  }

  async previewNamespaces(look: PreviewsLook): Promise<PreviewNamespace[]> {
    return PreviewNamespace.array().parse(await this.#answerTo(look));
  }

  async #answerTo(look: Look | PreviewsLook): Promise<unknown> {
    const reply = await this.#exchange(look);
    if ("fault" in reply) throw new faults[reply.fault](reply.message);
    return reply.answer;
  }

  async #exchange(look: Look | PreviewsLook): Promise<Reply> {
    const { signals, store } = this.backend;
    const { sealer } = store.blobs;
    const letter: Letter = {
      id: randomUUID(),
      from: this.#address,
      content: sealer.sealJson(look).toString("base64"),
    };
    const over = new AbortController();
    const timer = setTimeout(() => over.abort(), patienceMs);
    const replied = once(this.#replies, letter.id, { signal: over.signal }).catch(() => []);
    try {
      this.#listening ??= signals.receive(this.#address, Letter, ({ id, content }) =>
        this.#replies.emit(id, content),
      );
      // While Redis is away a subscription waits, and a command fails at once.
      await Promise.race([this.#listening, store.keyspace.redis.ping().then(() => replied)]);
      if ((await signals.send(workersAddress(this.backend), letter)) === 0) throw await this.#whyUnheard();
      const [content] = await replied;
      if (content === undefined)
        throw new TransientError(`No worker of the apply pool answered within ${patienceMs / 1000} s.`);
      const sealed = Buffer.from(content, "base64");
      if (sealer.canOpen(sealed)) return Reply.parse(sealer.openJson(sealed));
      throw new TransientError("The server and the apply pool do not have the same encryptionKey.");
    } finally {
      clearTimeout(timer);
      over.abort();
    }
  }

  async #whyUnheard(): Promise<Error> {
    const { signals, queues } = this.backend;
    return new TransientError(
      (await signals.attendance(`${queues.name}:apply`)) > 0
        ? "The workers of the apply pool are too old to read the cluster for the server. Upgrade one."
        : 'The apply pool has no worker to read the cluster. Start one with "towline worker apply".',
    );
  }
}
