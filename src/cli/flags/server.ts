import type { Command } from "commander";
import { UsageError } from "../../model/errors.ts";

/** For a command that has no meaning without a server. */
export function requiredServer(command: Command): string {
  const { server } = command.optsWithGlobals<{ server?: string }>();
  if (server === undefined) throw new UsageError(`${command.name()} needs --server URL.`);
  return server;
}
