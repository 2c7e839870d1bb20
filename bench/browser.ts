import { type Browser, chromium } from "playwright-core";
import which from "which";

/** The system's Chromium, or null. Playwright's own download is never used. */
export const chromiumPath: string | null = which.sync("chromium", { nothrow: true });

export async function launchChromium(): Promise<Browser> {
  if (!chromiumPath) throw new Error("There is no chromium on PATH. On Debian: apt-get install chromium.");
  return chromium.launch({ executablePath: chromiumPath });
}
