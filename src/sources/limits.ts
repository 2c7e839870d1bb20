import { PermanentError } from "../model/errors.ts";

export interface Limits {
  /** Of all that one install depends on, and so of any one file. */
  bytes: number;
  files: number;
  /** Remote bases and files of one install. */
  remotes: number;
  /** How long a host may say nothing. */
  silenceMs: number;
  downloadMs: number;
  gitFetchMs: number;
  /** Stages that talk to one host at once, over all workers. */
  hostConcurrency: number;
}

export const defaultLimits: Limits = {
  bytes: 100 * 2 ** 20,
  files: 20_000,
  remotes: 200,
  silenceMs: 30_000,
  downloadMs: 120_000,
  gitFetchMs: 30 * 60_000,
  hostConcurrency: 8,
};

export function tooLarge(what: string, limitBytes: number): PermanentError {
  return new PermanentError(
    `${what} takes the install past its limit of ${limitBytes / 2 ** 20} MiB of source files. ` +
      "Narrow its paths, or split it.",
  );
}
