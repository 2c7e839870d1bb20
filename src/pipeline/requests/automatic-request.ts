import type { AppSpec } from "../../model/spec/spec.ts";

/** What a webhook or a poll asks of one lane. It names no revision: that is looked up when the deploy runs. */
export interface AutomaticRequest {
  spec: AppSpec;
  /** The image repositories whose newest tag is to replace what is deployed. `*` is all of them. */
  updates?: string[] | undefined;
  /** Its definition has just appeared, so an earlier deletion does not stand in its way. */
  isNew?: boolean | undefined;
}
