import type { Services } from "../../stage.ts";
import type { FetchRun } from "../fetch-run.ts";
import type { Artifacts } from "../oci/artifacts.ts";

export interface ChartAccess {
  services: Services;
  artifacts: Artifacts;
  run: FetchRun;
}
