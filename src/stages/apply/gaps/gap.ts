import type { ApiError } from "../../../kube/errors.ts";
import type { JsonMap } from "../../../model/json.ts";
import type { KubeObject } from "../../../model/object.ts";
import type { Draft } from "./draft.ts";

/** A place where server-side apply does not do what `kubectl apply` does, and the bridge over it. */
export interface Gap {
  /** The kinds that have it, if not all. */
  kinds?: (kind: KubeObject["identity"]) => boolean;
  /** Changes a body as it was rendered. It moves no item of a list, since `ignore` counts their positions. */
  tidy?: (body: JsonMap, object: KubeObject) => void;
  /** Changes the write, given what is live. It throws a refusal if there is no bridge. */
  adapt?: (draft: Draft) => void | Promise<void>;
  /** For a gap that only the API server can see. Gives whether it changed the write, which is then sent again. */
  amend?: (draft: Draft, refusal: ApiError) => boolean;
}
