import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { LaneSummary } from "../../model/lane-summary.ts";
import { api, type LaneRequest } from "../data/api.ts";
import { shortRevision } from "../format.ts";
import { deployPath, navigate, withQuery } from "../location.ts";
import { type Closable, Dialog } from "./dialog.tsx";
import { PreviewView, usePreview } from "./preview.tsx";

interface Props extends Closable {
  lane: LaneSummary;
}

export function DeployDialog({ lane, onClose }: Props): VNode {
  const [ref, setRef] = useState("");
  const [updateImages, setUpdateImages] = useState(false);
  return (
    <DiffFirst verb="Deploy" options={{ ref: ref.trim() || undefined, updateImages }} {...{ lane, onClose }}>
      <label class="field">
        Ref
        <input
          value={ref}
          placeholder={lane.source?.ref ?? "The app's own"}
          spellcheck={false}
          autocapitalize="off"
          onInput={({ currentTarget }) => setRef(currentTarget.value)}
          // Enter here would deploy a diff that no one has read yet.
          onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
        />
      </label>
      <label class="check">
        <input type="checkbox" checked={updateImages} onChange={() => setUpdateImages(!updateImages)} />
        Update images
      </label>
    </DiffFirst>
  );
}

/** `sources` are the app's other lanes that have succeeded. */
export function PromoteDialog({ lane, sources, onClose }: Props & { sources: LaneSummary[] }): VNode {
  // By id, as they were when the dialog opened, so that what is promoted is what was compared.
  const [choices] = useState(sources);
  const differing = choices.find(({ applied }) => applied?.revision !== lane.applied?.revision);
  const [promote, setPromote] = useState((differing ?? choices[0])?.applied?.id);
  return (
    <DiffFirst verb="Promote" options={{ promote }} {...{ lane, onClose }}>
      <label class="field">
        From
        <select value={promote} onChange={({ currentTarget }) => setPromote(currentTarget.value)}>
          {choices.map(({ target, applied }) => (
            <option key={target} value={applied?.id}>
              {target} ({shortRevision(applied?.revision ?? "")})
            </option>
          ))}
        </select>
      </label>
    </DiffFirst>
  );
}

interface DiffFirstProps extends Props {
  verb: string;
  options: Partial<LaneRequest>;
  children: ComponentChildren;
}

function DiffFirst({ verb, lane, options, onClose, children }: DiffFirstProps): VNode {
  const { app, target, suspension } = lane;
  const request = { app, target, ...options };
  const [preview, recheck] = usePreview(request);
  const deploy = async (): Promise<void> => {
    await recheck();
    const { id } = await api.submit({ ...request, resume: !!suspension });
    navigate(withQuery(deployPath(id), { previewed: preview.deploy?.revision }));
  };
  return (
    <Dialog
      title={`${verb} ${app} to ${target}`}
      confirm={suspension ? `Resume and ${verb.toLowerCase()}` : verb}
      act={preview.diffs && deploy}
      onClose={onClose}
      wide
    >
      <div class="fields">{children}</div>
      <PreviewView preview={preview} />
    </Dialog>
  );
}
