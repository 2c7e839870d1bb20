import type { CallOptions } from "./connection.ts";

export interface ReadOptions extends CallOptions {
  /** The reply holds only `apiVersion`, `kind` and `metadata`, with its `managedFields`. */
  metadataOnly?: boolean | undefined;
}

export interface Collection {
  apiVersion: string;
  kind: string;
  /** Absent: all namespaces. */
  namespace?: string | undefined;
}

export interface ListOptions extends ReadOptions {
  labelSelector?: string | undefined;
  fieldSelector?: string | undefined;
  /** From the API server's cache, which may lag a moment but spares etcd a scan. */
  cached?: boolean | undefined;
  /** At most this many objects. */
  limit?: number | undefined;
}

export interface WriteOptions extends ReadOptions {
  /** The field manager. */
  manager: string;
  dryRun?: boolean | undefined;
}

export interface DeleteOptions extends CallOptions {
  preconditions?: { uid?: string | undefined; resourceVersion?: string | undefined } | undefined;
  /** `Background` unless given: the server's default would orphan a Job's pods. */
  propagationPolicy?: "Background" | "Foreground" | "Orphan" | undefined;
  dryRun?: boolean | undefined;
}

export interface LogOptions extends CallOptions {
  container?: string | undefined;
  tailLines?: number | undefined;
  /** The log of the container's run before this one. */
  previous?: boolean | undefined;
}
