import { spawn } from "node:child_process";
import type { Command } from "commander";
import { messageOf } from "../../model/errors.ts";
import { examples } from "../flags/help.ts";
import { requiredServer } from "../flags/server.ts";
import type { Terminal } from "../output/terminal.ts";
import { logInByBrowser } from "../sign-in/browser-login.ts";
import { logOut, storeToken } from "../sign-in/logins.ts";

export function define(command: Command, terminal: Terminal): void {
  command
    .description("Sign in to a server through the browser. Later commands with that --server act as you.")
    .option("--no-browser", "only print the address to open");
  examples(command, { "towline login --server https://towline.example.com": "sign in for 12 hours" });
  command.action(async ({ browser }: { browser: boolean }) => {
    const server = requiredServer(command);
    const { token, expiresAt, caller } = await logInByBrowser(server, (url) => {
      terminal.note("To sign in, open this in a browser on this machine:", url);
      if (browser) openInBrowser(url);
    });
    await logOut(server).catch((error) =>
      terminal.warn(`The earlier session was not ended: ${messageOf(error)}`),
    );
    await storeToken(server, token);
    if (process.env.TOWLINE_TOKEN) terminal.warn("$TOWLINE_TOKEN is set, and commands use it instead.");
    terminal.result({ server, expiresAt, caller }, [
      `Signed in to ${server} as ${caller.name}, until ${expiresAt}.`,
    ]);
  });
}

function openInBrowser(url: string): void {
  const program = process.env.BROWSER || (process.platform === "darwin" ? "open" : "xdg-open");
  // Without such a program, the printed address serves.
  spawn(program, [url], { stdio: "ignore", detached: true })
    .on("error", () => {})
    .unref();
}
