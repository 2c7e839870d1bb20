import { ApiError } from "../../../kube/errors.ts";
import type { JsonMap } from "../../../model/json.ts";
import type { ApplyRun } from "../apply-run.ts";
import type { Draft } from "../gaps/draft.ts";
import { gapsOf } from "../gaps/gaps.ts";
import { managerEntries } from "../ownership/managed-fields.ts";
import { plannedAgainst, preconditionsOf } from "./preconditions.ts";

/** Makes the requests of one write, each against what the one before has left, and gives what is then stored. */
export function send(run: ApplyRun, draft: Draft, found = draft.live): Promise<JsonMap> {
  const { cluster } = run;
  const { object, body, patch } = draft;
  const options = run.writing(object);
  let live = found;
  let handedOver: Draft["handover"];
  let patched = 0;
  const storeManagers = async (on: JsonMap, managedFields: JsonMap[]): Promise<JsonMap> =>
    run.saw(
      object,
      await cluster.patch(object, { metadata: { ...preconditionsOf(on), managedFields } }, options),
    );

  return withAmendments(draft, async () => {
    if (live && draft.handover && draft.handover !== handedOver) {
      live = await storeManagers(live, draft.handover);
      handedOver = draft.handover;
    }
    if (live && patch.length > patched) {
      const precondition = {
        op: "replace",
        path: "/metadata/resourceVersion",
        value: preconditionsOf(live).resourceVersion,
      };
      live = run.saw(object, await cluster.patch(object, [precondition, ...patch.slice(patched)], options));
      patched = patch.length;
      // The patch is on record for the defaults that it has brought back, which would keep them from ever being removed.
      const entries = managerEntries(live);
      const others = entries.filter(
        ({ manager, operation }) => manager !== options.manager || operation !== "Update",
      );
      if (others.length < entries.length) live = await storeManagers(live, others);
    }
    const { body: stored } = await cluster.apply(plannedAgainst(body, live), options);
    return draft.isRepeated ? (await cluster.apply(plannedAgainst(body, stored), options)).body : stored;
  });
}

/** What the apply would store, without the requests that go before it. */
export function sendDryRun(run: ApplyRun, draft: Draft): Promise<JsonMap> {
  const options = { ...run.writing(draft.object), dryRun: true };
  return withAmendments(
    draft,
    async () => (await run.cluster.apply(plannedAgainst(draft.body, draft.live), options)).body,
  );
}

async function withAmendments(draft: Draft, request: () => Promise<JsonMap>): Promise<JsonMap> {
  for (;;) {
    try {
      return await request();
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (!gapsOf(draft.object.identity).some(({ amend }) => amend?.(draft, error))) throw error;
    }
  }
}
