import { repositoryKey } from "../../formats/repository-key.ts";
import type { FollowedBase } from "../../stages/stage.ts";
import type { Store } from "../../store/store.ts";
import * as scripts from "../lanes/scripts.ts";

// Only a kustomization says which remote bases a lane follows, so fetch records them for the webhooks.

export interface BaseFollower {
  lane: string;
  ref: string;
}

/** The lanes that have a remote base in the repository with this `repositoryKey`. */
export async function baseFollowers({ keyspace }: Store, repository: string): Promise<BaseFollower[]> {
  const members = await keyspace.redis.smembers(keyspace.key("base-lanes", repository));
  return members.map((member) => {
    const space = member.indexOf(" ");
    return { ref: member.slice(0, space), lane: member.slice(space + 1) };
  });
}

export async function indexBases(
  { keyspace }: Store,
  lane: string,
  bases: readonly FollowedBase[],
  mode: "add" | "replace",
): Promise<void> {
  const pairs = bases.flatMap(({ url, ref }) => [ref, repositoryKey(url) ?? url]);
  await keyspace.run(scripts.indexBases, lane, mode, pairs);
}
