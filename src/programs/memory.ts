import { readdirSync, readFileSync } from "node:fs";

/** The memory that a process and its descendants have written to, by Linux's /proc. Elsewhere it is 0. */
export function residentBytes(pid: number): number {
  try {
    const [, kibibytes = 0] = /^RssAnon:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "latin1")) ?? [];
    return childrenOf(pid).reduce((sum, child) => sum + residentBytes(child), Number(kibibytes) * 1024);
  } catch {
    // It has ended.
    return 0;
  }
}

function childrenOf(pid: number): number[] {
  return readdirSync(`/proc/${pid}/task`).flatMap((thread) => {
    try {
      return readFileSync(`/proc/${pid}/task/${thread}/children`, "latin1").match(/\d+/g)?.map(Number) ?? [];
    } catch {
      // The thread has ended.
      return [];
    }
  });
}
