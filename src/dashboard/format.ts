import type { Deploy } from "../model/deploy.ts";

export function duration(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  if (seconds < 1) return `${Math.max(0, Math.round(ms))} ms`;
  if (seconds < 10) return `${(ms / 1000).toFixed(1)} s`;
  if (seconds < 60) return `${seconds} s`;
  const [large, small] = inUnits(seconds);
  return small.startsWith("0") ? large : `${large} ${small}`;
}

/** In one unit, for an age. */
export function roughly(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  if (seconds < 120) return `${seconds} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 120) return `${minutes} min`;
  const hours = Math.round(minutes / 60);
  return hours < 48 ? `${hours} h` : `${Math.round(hours / 24)} days`;
}

function inUnits(seconds: number): [string, string] {
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours < 1) return [`${minutes} min`, `${seconds % 60} s`];
  if (hours < 48) return [`${hours} h`, `${minutes % 60} min`];
  return [`${Math.floor(hours / 24)} days`, `${hours % 24} h`];
}

export function clockTime(time: string | number): string {
  return new Date(time).toLocaleTimeString([], { hourCycle: "h23" });
}

/** In the browser's time zone, which it names. */
export function dateAndTime(time: string): string {
  const isThisYear = new Date(time).getFullYear() === new Date().getFullYear();
  return new Date(time).toLocaleString([], {
    ...{ weekday: "short", day: "numeric", month: "short", year: isThisYear ? undefined : "numeric" },
    ...{ hour: "2-digit", minute: "2-digit", hourCycle: "h23", timeZoneName: "short" },
  });
}

/** The value of a `datetime-local` field. */
export function localInput(ms: number): string {
  return new Date(ms - new Date(ms).getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
}

/** Such as `a, b, c and 17 more`. */
export function someOf(names: readonly string[], most = 3): string {
  const left = names.length - most;
  return left > 1 ? `${names.slice(0, most).join(", ")} and ${left} more` : names.join(", ");
}

export function count(number: number, noun: string): string {
  return `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
}

export function capitalized(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}

export function shortRevision(revision: string): string {
  return /^(?:sha256:)?([\da-f]{8})[\da-f]{32,}$/.exec(revision)?.[1] ?? revision;
}

/** Without its registry and directories, and with its digest only if it has no tag. */
export function shortImage(image: string): string {
  const [name = "", digest] = image.slice(image.lastIndexOf("/") + 1).split("@");
  return digest && !name.includes(":") ? `${name}@${shortRevision(digest)}` : name;
}

export function objectName({ namespace, name }: { namespace?: string | undefined; name: string }): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** Such as `2 updated, 1 pruned`. Empty if nothing changed. */
export function changeCounts({ objects }: Pick<Deploy, "objects">): string {
  return (["created", "updated", "replaced", "pruned"] as const)
    .map((name) => [objects.filter(({ action }) => action === name).length, name])
    .flatMap(([number, name]) => (number ? `${number} ${name}` : []))
    .join(", ");
}

export function askedBy({ trigger: { kind, by } }: Pick<Deploy, "trigger">): string {
  return kind === "api" || kind === by ? by : `${by} (${kind})`;
}
