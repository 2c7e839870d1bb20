import { z } from "zod";
import type { Backend } from "../pipeline/backend.ts";
import { maxEventAgeMs } from "../pipeline/lanes/events.ts";
import { laneName } from "../pipeline/lanes/lane.ts";
import { type DeployHead, json } from "../pipeline/lanes/record.ts";
import { findWaiting } from "../pipeline/lanes/transitions/approvals.ts";
import type { Ask } from "./news.ts";

const Asked = z.object({ lane: z.string(), key: z.string() });
type Asked = z.infer<typeof Asked>;

/**
 * The deploy to tell a destination of now. It may have taken the place of the one that first asked. There is none if
 * nothing waits any more, or if the destination has been told of another deploy of the same step that still does.
 */
export async function deployToTell(
  backend: Backend,
  ask: Ask,
  destination: string,
): Promise<DeployHead | undefined> {
  const own: Asked = { lane: laneName(ask), key: ask.key };
  const deploy = await waitingFor(backend, own);
  if (!deploy?.cue || !deploy.terms.rollout) return deploy;

  const { keyspace } = backend.store;
  const told = keyspace.key("told", destination, deploy.terms.rollout, String(deploy.cue.step));
  const text = JSON.stringify(own);
  if (await keyspace.redis.set(told, text, "PX", maxEventAgeMs, "NX")) return deploy;
  const other = (await keyspace.redis.get(told)) ?? text;
  if (other !== text && (await waitingFor(backend, json(Asked).parse(other)))) return undefined;
  await keyspace.redis.set(told, text, "PX", maxEventAgeMs);
  return deploy;
}

async function waitingFor({ lanes }: Backend, { lane, key }: Asked): Promise<DeployHead | undefined> {
  let waiting: DeployHead | undefined;
  await lanes.change([
    {
      lane,
      decide(change): void {
        waiting = findWaiting(change, key);
      },
    },
  ]);
  return waiting;
}
