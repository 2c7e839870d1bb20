import { randomUUID } from "node:crypto";
import { mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { z } from "zod";
import { Transport } from "../../client/transport.ts";
import { withoutEndSlash } from "../../config/server.ts";
import { sha256 } from "../../model/digest.ts";
import { stateDirectory } from "../../programs/directories.ts";

// What `towline login` keeps: a file for each server, so that a session goes to no other address.

const StoredLogin = z.object({ token: z.string() });

function fileOf(server: string): string {
  return join(
    stateDirectory(),
    "logins",
    `${sha256(withoutEndSlash(URL.parse(server)?.href ?? server))}.json`,
  );
}

/** A file that cannot be read is as good as none: signing in replaces it. */
export async function storedToken(server: string): Promise<string | undefined> {
  try {
    return StoredLogin.parse(JSON.parse(await readFile(fileOf(server), "utf8"))).token;
  } catch {
    return undefined;
  }
}

export async function storeToken(server: string, token: string): Promise<void> {
  const file = fileOf(server);
  const draft = `${file}.${randomUUID()}`;
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await writeFile(draft, JSON.stringify({ server, token }), { mode: 0o600 });
  await rename(draft, file);
}

/** Ends the stored session on the server, and only then forgets it. Gives whether there was one. */
export async function logOut(server: string): Promise<boolean> {
  const token = await storedToken(server);
  const transport = new Transport({ url: server, token });
  if (token === undefined) return false;
  await transport.send(["session"], { method: "DELETE", signal: AbortSignal.timeout(transport.timeoutMs) });
  await rm(fileOf(server), { force: true });
  return true;
}
