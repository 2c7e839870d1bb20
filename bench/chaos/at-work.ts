import type { StageName } from "../../src/model/kinds.ts";
import { until } from "../rig.ts";
import type { Member } from "./member.ts";
import type { Site } from "./site.ts";

export interface Caught {
  worker: Member;
  deploy: string;
  /** Resolves once the worker has lost the deploy. */
  takeover(): Promise<void>;
}

/** Freezes a worker in the middle of a stage, for as long as `strike` takes. An idle one would prove nothing. */
export async function catchAtWork(
  { remarks, redis, workers }: Site,
  stage: StageName,
  strike: (caught: Caught) => Promise<void>,
): Promise<void> {
  for (let struck = false; !struck; ) {
    await remarks.next(
      ({ msg, member }) => msg === `Running ${stage}.` && workers.includes(member),
      ({ member: worker, deploy }) =>
        worker.frozen(async () => {
          const claim = await redis.claimOn(deploy, stage);
          if (claim === undefined) return;
          struck = true;
          const isLost = async (): Promise<boolean> => (await redis.claimOn(deploy, stage)) !== claim;
          await strike({ worker, deploy, takeover: () => until(`a takeover of ${deploy}`, isLost) });
        }),
    );
  }
}
