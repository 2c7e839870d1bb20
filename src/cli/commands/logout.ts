import type { Command } from "commander";
import { examples } from "../flags/help.ts";
import { requiredServer } from "../flags/server.ts";
import type { Terminal } from "../output/terminal.ts";
import { logOut } from "../sign-in/logins.ts";

export function define(command: Command, terminal: Terminal): void {
  command.description("End the session that towline login opened, on the server and on this machine.");
  examples(command, { "towline logout --server https://towline.example.com": "sign out" });
  command.action(async () => {
    const server = requiredServer(command);
    const ended = await logOut(server);
    terminal.result({ server, ended }, [
      ended ? `Signed out of ${server}.` : `You were not signed in to ${server}.`,
    ]);
  });
}
