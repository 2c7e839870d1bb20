import { onTestFinished } from "vitest";
import { parseConfig } from "../../src/config/load.ts";
import type { Pauses } from "../../src/forges/api/account.ts";
import type { Transport } from "../../src/forges/api/transport.ts";
import { Forges } from "../../src/forges/forges.ts";

/** Keeps the pauses that it is asked for, and holds nothing back. */
export function notedPauses() {
  const asked: number[] = [];
  return { asked, take: async () => undefined, pause: async (_: string, ms: number) => void asked.push(ms) };
}

/** The forge of the repository at `url`, whose entry under `repositories` has these keys. */
export function testForge(url: string, entry: object, pauses: Pauses = notedPauses(), transport?: Transport) {
  const config = parseConfig({ repositories: { [url]: entry } }, "/");
  const forges = new Forges(() => config, pauses, transport);
  onTestFinished(() => forges.close());
  const forge = forges.of(url);
  if (!forge) throw new Error(`${url} has no forge.`);
  return forge;
}
