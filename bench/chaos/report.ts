export interface Report {
  figures: Record<string, number | string>;
  /** By promise, a line for each breach. */
  checks: Record<string, string[]>;
}

const mostShown = 5;

export function formatReport({ figures, checks }: Report): string {
  const verdicts = Object.entries(checks).flatMap(([promise, breaches]) => [
    breaches.length === 0 ? `ok      ${promise}` : `FAILED  ${promise}: ${breaches.length} against`,
    ...breaches.slice(0, mostShown).map((breach) => `          ${breach}`),
  ]);
  const counts = Object.entries(figures).map(([what, figure]) => `${`${figure}`.padStart(6)}  ${what}`);
  return [...counts, "", ...verdicts].join("\n");
}

export function passes({ checks }: Report): boolean {
  return Object.values(checks).every((breaches) => breaches.length === 0);
}
