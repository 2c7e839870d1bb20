import { z } from "zod";
import type { Role } from "./role.ts";

export const StageName = z.enum(["fetch", "render", "resolve", "apply"]);
export type StageName = z.infer<typeof StageName>;

/** All that sets one kind of deploy apart. Code asks for a trait, and never for a kind by its name. */
export interface KindTraits {
  /** What messages and pages call it. */
  noun: string;
  stages: readonly [StageName, ...StageName[]];
  /** It changes the app, so it takes the lane, passes the gates and stays in the history. */
  writes: boolean;
  /** What it is for. Without `writes`, the first three only show what would change. */
  purpose:
    | "source" // brings the app in line with its source
    | "restore" // brings the app back to an earlier release
    | "drift" // puts changed objects back as the last release has them, and does nothing else
    | "removal"
    | "suspension" // copies the lane's suspension to its inventory
    | "history" // adds to the lane's history what its cluster keeps and Redis lacks
    | "health" // reads how the app is and what it runs
    | "objects"
    | "images"
    | "files"
    | "merge" // compares a pull request's merge result with its base, using no secret and showing no live object
    | "listing" // lists a source's files, and reads some
    | "children"; // finds the Flux and Argo CD resources among an app's objects
  /** What it has to do with the lane's suspension. */
  suspension?: "obeys" | "begins" | "ends";
  /** Whoever asks for it asks again soon, and should not wait out a back-off. */
  triedOnce?: boolean;
  /** The least role that may ask for it. */
  role: Role;
  /** The least role that may see it, if not any. */
  shownTo?: Role;
}

const all = ["fetch", "render", "resolve", "apply"] as const;
const unapplied = ["fetch", "render", "resolve"] as const;
const apply = ["apply"] as const;
const forDiscovery = { writes: false, triedOnce: true, role: "admin", shownTo: "admin" } as const;

const table = {
  deploy: {
    noun: "Deploy",
    stages: all,
    writes: true,
    purpose: "source",
    suspension: "obeys",
    role: "deployer",
  },
  diff: { noun: "Diff", stages: all, writes: false, purpose: "source", role: "deployer" },
  // Its objects hold secrets.
  render: {
    noun: "Render",
    stages: unapplied,
    writes: false,
    purpose: "objects",
    role: "admin",
    shownTo: "admin",
  },
  images: { noun: "Image report", stages: unapplied, writes: false, purpose: "images", role: "deployer" },
  deps: { noun: "Dependency list", stages: ["fetch"], writes: false, purpose: "files", role: "deployer" },
  browse: { noun: "Listing", stages: ["fetch"], purpose: "listing", ...forDiscovery },
  nested: {
    noun: "Search for nested apps",
    stages: ["fetch", "render"],
    purpose: "children",
    ...forDiscovery,
  },
  "merge-diff": {
    noun: "Merge diff",
    stages: ["fetch", "render", "apply"],
    writes: false,
    purpose: "merge",
    role: "admin",
    shownTo: "admin",
  },
  rollback: {
    noun: "Rollback",
    stages: apply,
    writes: true,
    purpose: "restore",
    suspension: "begins",
    role: "deployer",
  },
  "rollback-diff": {
    noun: "Rollback diff",
    stages: apply,
    writes: false,
    purpose: "restore",
    role: "deployer",
  },
  delete: { noun: "Deletion", stages: apply, writes: true, purpose: "removal", role: "admin" },
  drift: { noun: "Drift check", stages: apply, writes: false, purpose: "drift", role: "deployer" },
  correct: {
    noun: "Drift correction",
    stages: apply,
    writes: true,
    purpose: "drift",
    suspension: "obeys",
    role: "deployer",
  },
  recall: { noun: "Recall", stages: apply, writes: false, purpose: "history", role: "deployer" },
  observe: { noun: "Health check", stages: apply, writes: false, purpose: "health", role: "deployer" },
  // These two do not take the lane, since they must not wait behind a deploy.
  suspend: {
    noun: "Suspension",
    stages: apply,
    writes: false,
    purpose: "suspension",
    suspension: "begins",
    role: "deployer",
  },
  resume: {
    noun: "Resumption",
    stages: apply,
    writes: false,
    purpose: "suspension",
    suspension: "ends",
    role: "deployer",
  },
} as const satisfies Record<string, KindTraits>;

export type DeployKind = keyof typeof table;
export const kinds: Record<DeployKind, KindTraits> = table;
export const DeployKind = z.enum(Object.keys(table) as DeployKind[]);

/** The kind of a request that names none. */
export const defaultKind: DeployKind = "deploy";

/** Whether its objects come from the source, and not from an earlier deploy. */
export function fetches({ stages }: KindTraits): boolean {
  return stages[0] === "fetch";
}

/** Whether success makes it a release: it writes the whole app. */
export function releases({ writes, purpose }: KindTraits): boolean {
  return writes && (purpose === "source" || purpose === "restore");
}

export function stageAfter({ stages }: KindTraits, stage: StageName): StageName | undefined {
  return stages[stages.indexOf(stage) + 1];
}
