import { emptyInventory, type Inventory, recordsDeletion } from "../../../inventory/format.ts";
import { releases } from "../../../model/kinds.ts";
import type { LaneFacts, Writer } from "../../../model/writer.ts";
import type { RunState } from "../run-state.ts";

// How a deploy names itself in the inventory, and what it reads there of others.

export function factsOf(
  { publicContent }: RunState,
  { stored, current }: Record<"stored" | "current", Inventory | undefined>,
): LaneFacts {
  const rejected = current?.rejected;
  return {
    writer: stored?.writer,
    deleted: !!stored && recordsDeletion(stored),
    rejectedWith: rejected?.content === publicContent ? rejected.deploy : undefined,
    suspension: (current ?? stored)?.suspension,
  };
}

/** A correction never does: it only puts back what the writer wrote. */
export function takesInventory({ context }: RunState): boolean {
  return context.deploy.kind.purpose !== "drift";
}

/** The id is not enough: a replica that fell behind may run a deploy again, with newer content. */
export function isWriter({ context, publicContent }: RunState, writer: Writer | undefined): boolean {
  const { deploy, revision } = context.deploy.asWriter;
  return writer?.deploy === deploy && writer.revision === revision && writer.content === publicContent;
}

/** The inventory with this deploy as its writer. Whoever was that before stops at its next look. */
export function taken(run: RunState, inventory: Inventory): Inventory {
  const { asWriter, trigger } = run.context.deploy;
  const { writer } = inventory;
  if (!takesInventory(run) || isWriter(run, writer)) return inventory;
  const undoes = trigger.kind === "failure" && writer?.deploy === trigger.by && writer.content;
  return {
    ...inventory,
    writer: {
      number: (writer?.number ?? 0) + 1,
      ...asWriter,
      predecessors: predecessorsOf(asWriter.lineage, writer),
      content: run.publicContent,
      finished: false,
    },
    rejected: undoes ? { deploy: trigger.by, content: undoes } : inventory.rejected,
    deleted: undefined,
  };
}

/** Each fresh CI runner is a lineage of its own, so the list has to end somewhere. */
const mostPredecessors = 10;

function predecessorsOf(own: string | undefined, last: Writer | undefined): Writer["predecessors"] {
  if (!last) return undefined;
  const { deploy, lineage, requestedAt, predecessors = [] } = last;
  const all = lineage ? [{ deploy, lineage, requestedAt }, ...predecessors] : predecessors;
  const others = all.filter(({ lineage }) => lineage !== own).slice(0, mostPredecessors);
  return others.length > 0 ? others : undefined;
}

/** For a deploy that has done all its work. One that never took the inventory leaves it as it is. */
export function finished({ context, publicContent }: RunState, inventory: Inventory): Inventory {
  const { id, kind, trigger } = context.deploy;
  const { writer, rejected, strays } = inventory;
  if (writer?.deploy !== id || writer.finished) return inventory;
  const [done, at] = [{ ...writer, finished: true }, new Date(context.now()).toISOString()];
  if (!releases(kind)) {
    return {
      ...emptyInventory(inventory),
      strays,
      writer: done,
      deleted: { deploy: id, by: trigger.by, at },
    };
  }
  return {
    ...inventory,
    writer: done,
    release: { deploy: id, revision: writer.revision, at },
    rejected: rejected?.content === publicContent && trigger.kind !== "failure" ? undefined : rejected,
  };
}
