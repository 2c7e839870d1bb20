import type { ComponentChildren, VNode } from "preact";
import type { Deploy } from "../../model/deploy.ts";
import { deployPath, navigate } from "../location.ts";
import { type Closable, Dialog } from "./dialog.tsx";
import { PreviewView, type usePreview } from "./preview.tsx";

interface Props extends Closable {
  title: string;
  confirm: string;
  comparison: ReturnType<typeof usePreview>;
  /** Makes the request that confirms the diff with this id. Absent while it must not be confirmed. */
  submit: ((diff: string) => Promise<Deploy>) | undefined;
  /** What stands above the diff. */
  children: ComponentChildren;
}

/** Shows a diff, and has the server carry out that very diff. */
export function DiffFirst({ comparison: [preview, recheck], submit, children, ...dialog }: Props): VNode {
  const act = submit && (async (): Promise<void> => navigate(deployPath((await submit(await recheck())).id)));
  return (
    <Dialog {...dialog} act={preview.diffs && act} wide>
      {children}
      <PreviewView preview={preview} />
    </Dialog>
  );
}
