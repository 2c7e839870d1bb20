import type { FileSet } from "../model/file-set.ts";
import type { AccessFields } from "../model/spec/source-access.ts";
import type { Verification } from "../model/spec/verify.ts";

/** Where an install's file set has a chart from outside the source. */
export const remoteChartDirectory = ".towline-chart";

/** A chart outside the source. */
export interface ChartAddress extends AccessFields {
  /** A name in `repo`, or an `oci://` reference. */
  chart: string;
  repo?: string | undefined;
  /** A version or a range. */
  version?: string | undefined;
  verify?: Verification[] | undefined;
}

export interface OpenChart {
  /** Absent for one that was named by its digest alone. */
  version: string | undefined;
  digest: string;
  resolvedAt: number;
  /** Without credentials or version. */
  name: string;
  /** Downloads it, unless some worker has. `Chart.yaml` is at the root. */
  files(): Promise<FileSet>;
}
