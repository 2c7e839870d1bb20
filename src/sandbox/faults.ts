/** How a container fails on the simulated node. */
export type Fault = { kind: "pull-error" } | { kind: "crash"; exitCode: number } | { kind: "never-ready" };

/** Faults by image, spelled as the pod spells it. */
export type Faults = ReadonlyMap<string, Fault>;

/** Reads `pull-error`, `never-ready`, `crash`, or `crash-CODE` with an exit code from 1 to 255. */
export function parseFault(text: string): Fault | undefined {
  if (text === "pull-error" || text === "never-ready") return { kind: text };
  const crash = /^crash(?:-([1-9]\d*))?$/.exec(text);
  const exitCode = Number(crash?.[1] ?? 1);
  return crash && exitCode <= 255 ? { kind: "crash", exitCode } : undefined;
}

/** The fault chosen for this image, else the one that its tag names. */
export function faultOf(image: string, chosen: Faults): Fault | undefined {
  const tag = /^[^@]*:([^:/@]+)(?:@|$)/.exec(image)?.[1];
  return chosen.get(image) ?? parseFault(tag ?? "");
}
