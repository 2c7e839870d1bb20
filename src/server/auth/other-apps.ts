import { type Principal, seesApp, seesEveryLane, seesLane } from "./principal.ts";

// A worker does not know who will read what it writes, and the history holds the messages of earlier releases. So
// other apps are found by the phrases that name them. To look for the names themselves would tell which exist.

/** The keys whose values are prose. */
const prose = new Set(["message", "reason", "waitingFor", "warnings", "error"]);

const another = "another app";
const name = String.raw`[\w.-]*\w`;

/** What takes the place of a phrase, given its groups. Nothing lets it stand. */
type Replacement = (principal: Principal, groups: (string | undefined)[]) => string | undefined;

const phrases: [RegExp, Replacement][] = [
  [
    // A summary may have cut it short.
    new RegExp(`(?<=belongs to )the app (${name})(?: at (\\S+))?(?: in namespace ${name})?`, "g"),
    (principal, [app = "", target]) => {
      if (!seesApp(principal, app)) return another;
      return target === undefined || seesLane(principal, { app, target })
        ? undefined
        : `another target of ${app}`;
    },
  ],
  [
    new RegExp(`the app (${name}(?: and ${name})*)(?= has it too| has deployed it|.{0,16}…$)`, "g"),
    (principal, [apps = ""]) =>
      apps.split(" and ").every((app) => seesApp(principal, app)) ? undefined : another,
  ],
  [
    new RegExp(`(?<!\\S)(${name})(?= to (?:finish its deploy|be deployed) on )`, "g"),
    (principal, [app = ""]) => (seesApp(principal, app) ? undefined : another),
  ],
  // It may be another app's object or inventory, whose name tells the app's.
  [/(?<!\S)\w+ \S+(?= would be deleted with it)/g, () => "an object that is still in use"],
];

/** An answer of the API, with messages that name no app outside the principal's patterns. */
export function withoutOtherApps<T>(principal: Principal, answer: T): T {
  if (seesEveryLane(principal)) return answer;
  const visit = (value: unknown, key: string): unknown => {
    if (typeof value === "string") return prose.has(key) ? reworded(principal, value) : value;
    if (Array.isArray(value)) return value.map((item) => visit(item, key));
    if (typeof value !== "object" || value === null) return value;
    return Object.fromEntries(Object.entries(value).map(([inner, item]) => [inner, visit(item, inner)]));
  };
  // Only text changes, and to text.
  return visit(answer, "") as T;
}

function reworded(principal: Principal, message: string): string {
  return phrases.reduce(
    (text, [phrase, replace]) =>
      text.replace(phrase, (whole, ...groups) => replace(principal, groups) ?? whole),
    message,
  );
}
