import { stat } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { includedPaths } from "./load.ts";
import type { ConfigFile } from "./place.ts";
import { readConfigFile } from "./read-file.ts";

const lookEveryMs = 400;

/**
 * Calls `changed` whenever the config or a file that it includes has changed and then stayed as it is,
 * so that a save in progress is not read. It looks rather than subscribes: the system's notifications miss
 * a file that was renamed over, a link that was swapped, and mounts from another machine.
 */
export async function watchConfig(file: string, changed: () => void, signal: AbortSignal): Promise<void> {
  let main: { stamp: string; read: ConfigFile | undefined } | undefined;
  const look = async (): Promise<{ stamp: string; changedAt: number }> => {
    const own = await stampOf(file);
    if (main?.stamp !== own.stamp) main = { stamp: own.stamp, read: await readConfigFile(file, []) };
    const paths = main.read ? await includedPaths(main.read).catch(() => []) : [];
    const all = [own, ...(await Promise.all(paths.map(stampOf)))];
    return {
      stamp: all.map(({ stamp }) => stamp).join("\n"),
      changedAt: Math.max(...all.map(({ changedAt }) => changedAt)),
    };
  };

  const first = await look();
  // What changed since this process began may have changed after it was loaded.
  let [loaded, previous] = [first.changedAt < performance.timeOrigin ? first.stamp : undefined, first.stamp];
  while (await sleep(lookEveryMs, true, { signal, ref: false }).catch(() => false)) {
    const { stamp } = await look();
    if (stamp === previous && stamp !== loaded) {
      loaded = stamp;
      changed();
    }
    previous = stamp;
  }
}

async function stampOf(path: string): Promise<{ stamp: string; changedAt: number }> {
  const found = await stat(path).catch(() => undefined);
  return { stamp: [path, found?.ino, found?.size, found?.ctimeMs].join(" "), changedAt: found?.ctimeMs ?? 0 };
}
