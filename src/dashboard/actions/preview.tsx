import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Deploy, ObjectDiff } from "../../model/deploy.ts";
import { api, asApiError, type LaneRequest } from "../data/api.ts";
import { changeCounts, count, shortRevision } from "../format.ts";
import { Diffs } from "../parts/diffs.tsx";
import { Empty, Loading, Notice } from "../parts/notices.tsx";

export interface Preview {
  deploy?: Deploy;
  /** Present once the comparison has succeeded. */
  diffs?: ObjectDiff[];
  refusal?: string;
}

/** So that a ref is not looked up at each letter. */
const typingMs = 400;

/** Runs `request` as a diff. It never gives the answer to an earlier request. */
export function usePreview(request: LaneRequest): Preview {
  const key = JSON.stringify(request);
  const [state, setState] = useState<Preview & { key: string }>({ key });
  useEffect(() => {
    const stop = new AbortController();
    const show = (preview: Preview): void => void (stop.signal.aborted || setState({ ...preview, key }));
    const start = (): Promise<void> =>
      compare(request, stop.signal, show).catch((error) => show({ refusal: asApiError(error).message }));
    const timer = setTimeout(start, request.ref ? typingMs : 0);
    return () => {
      clearTimeout(timer);
      stop.abort();
    };
  }, [key]);
  return state.key === key ? state : {};
}

async function compare(
  request: LaneRequest,
  signal: AbortSignal,
  show: (preview: Preview) => void,
): Promise<void> {
  let deploy = await api.submit({ ...request, kind: "diff" });
  try {
    while (!deploy.finishedAt) {
      show({ deploy });
      deploy = await api.awaitEnd(deploy.id, signal);
    }
  } catch (error) {
    // No one is left to read it.
    await api.cancel(deploy.id).catch(() => {});
    throw error;
  }
  if (deploy.state === "succeeded") show({ deploy, diffs: await api.diffs(deploy.id) });
  else show({ refusal: deploy.error?.message ?? `The diff was ${deploy.state}.` });
}

export function PreviewView({ preview: { deploy, diffs, refusal } }: { preview: Preview }): VNode {
  if (refusal) {
    return (
      <Notice tone="bad" title="The diff failed" urgent>
        <samp>{refusal}</samp>
      </Notice>
    );
  }
  if (!deploy || !diffs) {
    const step = deploy?.waitingFor ? `waiting for ${deploy.waitingFor}` : (deploy?.stage ?? "fetch");
    return <Loading what={`Comparing with the cluster: ${step}`} />;
  }
  const revision = deploy.revision ? `Revision ${shortRevision(deploy.revision)}` : "The source";
  const hooks = deploy.hooks.length > 0 ? ` ${count(deploy.hooks.length, "hook")} would run.` : "";
  const changes = changeCounts(deploy);
  return (
    <>
      {deploy.warnings.length > 0 && (
        <Notice tone="warn" title="Take note">
          {deploy.warnings.join("\n")}
        </Notice>
      )}
      {changes ? (
        <p>{`${revision}: ${changes}.${hooks}`}</p>
      ) : (
        <Empty title="No changes">{`${revision} matches the cluster.${hooks}`}</Empty>
      )}
      {diffs.length > 0 && <Diffs diffs={diffs} />}
    </>
  );
}
