import type { Backend } from "../backend.ts";
import type { RolloutRecord } from "../rollouts/record.ts";

/** The app's newest rollout to have halted, unless a later one has succeeded. */
export async function standingHalt({ rollouts }: Backend, app: string): Promise<RolloutRecord | undefined> {
  const { ledger } = await rollouts.storage.ledger(app);
  if (ledger.fault === undefined && !ledger.marks.some(({ halted }) => halted)) return undefined;
  const records = await rollouts.storage.findAll([...ledger.open, ...ledger.past.map(({ id }) => id)]);
  const passedAt = Math.max(
    ...records.map(({ state, createdAt }) => (state === "succeeded" ? createdAt : 0)),
  );
  const halts = records
    .filter(({ state, createdAt }) => state === "halted" && createdAt > passedAt)
    .sort((a, b) => b.createdAt - a.createdAt);
  // A minor one only repeats an earlier halt, which has the cause.
  return halts.find(({ minor }) => !minor) ?? halts[0];
}
